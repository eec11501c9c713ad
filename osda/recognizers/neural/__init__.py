"""Recognizers that judge the outputs of a classifier, and mostly train a network of their own."""

_CLASSES = {
    "breaking-ties": "scores.breaking_ties:BreakingTies",
    "openmax": "scores.openmax:OpenMax",
    "medoid-openmax": "scores.medoid_openmax:MedoidOpenMax",
    "outlier-ensemble": "scores.outlier_ensemble:OutlierEnsemble",
    "cool": "heads.cool:COOL",
    "background": "heads.background:Background",
    "entropic": "heads.entropic:Entropic",
    "objectosphere": "heads.objectosphere:Objectosphere",
    "ii-loss": "heads.ii_loss:IILoss",
    "doc": "heads.doc:DOC",
    "class-discovery": "heads.class_discovery:ClassDiscovery",
    "crosr": "reconstruction.crosr:CROSR",
    "mlosr": "reconstruction.mlosr:MLOSR",
    "c2ae": "reconstruction.c2ae:C2AE",
    "g-openmax": "generated.g_openmax:GOpenMax",
    "osrci": "generated.osrci:OSRCI",
    "fake-unknowns": "generated.fake_unknowns:FakeUnknowns",
    "open-gan": "generated.open_gan:OpenGAN",
}

METHODS = {name: f"{__name__}.{path}" for name, path in _CLASSES.items()}
