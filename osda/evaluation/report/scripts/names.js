// Class names as osda matches them (see core/typed_names.py), so that a slip is caught while it is typed.

const keys = new Map(); // thousands of classes are compared at each keystroke

/** What "Worn bearing" and "worn_bearing" share. */
function keyOf(name) {
  if (keys.has(name)) return keys.get(name);
  const folded = name.normalize("NFKC").trim().toLowerCase().replace(/^\+?(-?(?:0|[1-9]\d*))(?:\.0+)?$/, "$1");
  return keys.set(name, folded.replace(/(\p{L})[\s_-]+(?=[\p{L}\d])|(\d)[\s_-]+(?=\p{L})/gu, "$1$2")).get(name);
}

/** The spelling that `names` already has for what was typed, if any. */
function spellingOf(typed, names) {
  const key = keyOf(typed);
  const same = names.find(name => name === typed) ?? names.find(name => keyOf(name) === key);
  return same ?? (key === "unknown" || key === "-1" ? run.unknown : undefined);
}

/** The one of `names` that `typed` is likeliest a slip for. It finds all that osda would refuse, and a few more. */
function nearMissOf(typed, names) {
  const unnumbered = key => key.replace(/[\d+-]/g, "");
  const ours = keyOf(typed);
  const slips = name => {
    const theirs = keyOf(name);
    const length = Math.max(ours.length, theirs.length);
    const allowed = length < 3 || length > 100 ? 0 : length < 9 ? 1 : 2;
    if (Math.abs(ours.length - theirs.length) > allowed || unnumbered(ours) === unnumbered(theirs)) return Infinity;
    const edits = editsBetween(ours, theirs);
    return edits <= allowed ? edits : Infinity;
  };
  const found = names.map(name => [slips(name), name]).filter(([edits]) => edits < Infinity);
  return found.sort((a, b) => a[0] - b[0])[0]?.[1];
}

/** Insertions, deletions, replacements and swaps of neighbours. */
function editsBetween(a, b) {
  const cost = Array.from({ length: a.length + 1 }, (_, i) => [i]);
  cost[0] = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? cost[i - 2][j - 2] : Infinity;
      const replaced = cost[i - 1][j - 1] + (a[i - 1] !== b[j - 1]);
      cost[i][j] = Math.min(cost[i - 1][j] + 1, cost[i][j - 1] + 1, replaced, swapped + 1);
    }
  }
  return cost[a.length][b.length];
}
