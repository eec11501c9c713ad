"""Recognizers that need no network."""

_CLASSES = {
    "one-vs-set": "machines.one_vs_set:OneVsSet",
    "best-fitting-hyperplanes": "machines.best_fitting_hyperplanes:BestFittingHyperplanes",
    "wsvm": "machines.wsvm:WSVM",
    "pisvm": "machines.pisvm:PISVM",
    "specialized-svm": "machines.specialized_svm:SpecializedSVM",
    "possvm": "machines.possvm:POSSVM",
    "cbssvm": "machines.cbssvm:CBSSVM",
    "one-class-svm": "machines.one_class_svm:OneClassSVM",
    "nno": "prototypes.nno:NNO",
    "online-nno": "prototypes.online_nno:OnlineNNO",
    "ncc": "prototypes.ncc:NCC",
    "rfse": "prototypes.rfse:RFSE",
    "osnn": "neighbours.osnn:OSNN",
    "evm": "neighbours.evm:EVM",
    "gpd": "neighbours.gpd:GPD",
    "gev": "neighbours.gev:GEV",
    "srosr": "srosr:SROSR",
    "asg": "asg.method:ASG",
    "wisard": "wisard:WiSARD",
}

METHODS = {name: f"{__name__}.{path}" for name, path in _CLASSES.items()}
