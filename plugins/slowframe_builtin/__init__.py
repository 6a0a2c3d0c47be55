"""Slowframe's own swappable parts, registered as any plugin's are. Their options are in conf/."""

from importlib.util import resolve_name

from slowframe.registry import Entry, Plugin

_TARGETS = {
    "method": {
        "guided": ".methods.guided:Guided",
        "flow": ".methods.flow:Flow",
        "deeplle": ".methods.deeplle:DeepLLE",
        "deeplle_motion": ".methods.deeplle_motion:DeepLLEMotion",
        "blend": ".methods.baselines:Blend",
        "repeat": ".methods.baselines:Repeat",
        "minterpolate": ".methods.minterpolate:Minterpolate",
    },
    "encoder": {
        "light": ".encoders:Light",
        "strided": ".encoders:Strided",
        "resnet18": ".encoders:ResNet18",
    },
    "decoder": {
        "light": ".decoders:Light",
        "doubling": ".decoders:Doubling",
        "paper": ".decoders:Paper",
    },
    "activation": {
        "lrelu": ".activations:LeakyRelu",
        "relu": ".activations:Relu",
        "elu": ".activations:Elu",
        "selu": ".activations:Selu",
        "gelu": ".activations:Gelu",
    },
    "loss": {
        "huber": ".losses:Huber",
        "charbonnier": ".losses:Charbonnier",
        "gradient": ".losses:Gradient",
        "ssim": ".losses:Ssim",
        "paper": ".losses:Paper",
    },
    "optimizer": {
        "adam": ".optimizers.adam:Adam",
        "soap": ".optimizers.soap:Soap",
        "muon": ".optimizers.muon:Muon",
    },
    "schedule": {
        "constant": ".schedules:Constant",
        "halving": ".schedules:Halving",
        "cosine": ".schedules:Cosine",
    },
    "flow": {"dis": ".flow:Dis", "farneback": ".flow:Farneback"},
    "recipe": {
        "robust": "slowframe.templates.rhythm.robust:Robust",
        "paper": "slowframe.templates.rhythm.paper:Paper",
    },
    "period": {
        "autocorrelation": ".period.estimators:Autocorrelation",
        "mcleod": ".period.estimators:McLeod",
        "spectral": ".period.estimators:Spectral",
        "given": ".period.estimators:Given",
    },
    "persistence": {
        "auto": ".persistence:installed",
        "giotto": ".persistence:Giotto",
        "ripser": ".persistence:Ripser",
    },
    "vote": {
        "warped": ".votes.warped:Warped",
        "median": ".votes.plain:Median",
        "reorder": ".votes.plain:Reorder",
        "none": ".votes.plain:NoVote",
    },
    "metric": {
        "psnr": ".metrics.pixelwise:Psnr",
        "worst": ".metrics.subject:Worst",
        "sharp": ".metrics.subject:Sharp",
        "ssim": ".metrics.pixelwise:Ssim",
        "vif": ".metrics.perceptual:Vif",
        "dlm": ".metrics.perceptual:Dlm",
        "nqm": ".metrics.nqm:Nqm",
    },
}

plugin = Plugin(
    [
        Entry(kind, name, resolve_name(target, __name__))
        for kind, targets in _TARGETS.items()
        for name, target in targets.items()
    ],
    config_package="slowframe.conf",
)
