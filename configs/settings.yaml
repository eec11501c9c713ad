# One setting of each of four methods, around its default, as candidates for scripts/selection.py.
seeds: [0]
metrics: [score, share_error]
keep_answers: true
protocols:
  - {name: breadth, sets: [breadth], draws: 1}
methods:
  - {method: softmax, name: softmax keep=0.5, settings: {keep: 0.5}}
  - {method: softmax, name: softmax keep=0.8, settings: {keep: 0.8}}
  - {method: softmax, name: softmax keep=0.99, settings: {keep: 0.99}}
  - {method: oslpp, name: oslpp rejected_share=0.05, settings: {rejected_share: 0.05}}
  - {method: oslpp, name: oslpp rejected_share=0.5, settings: {rejected_share: 0.5}}
  - {method: oslpp, name: oslpp rejected_share=0.75, settings: {rejected_share: 0.75}}
  - {method: osbp, name: osbp boundary=0.2, settings: {boundary: 0.2}}
  - {method: osbp, name: osbp boundary=0.8, settings: {boundary: 0.8}}
  - {method: graph-anchors, name: graph-anchors n_neighbors=3, settings: {n_neighbors: 3}}
  - {method: graph-anchors, name: graph-anchors n_neighbors=30, settings: {n_neighbors: 30}}
