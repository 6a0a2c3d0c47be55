"""Slowframe's own swappable parts, registered as any plugin's are. Their options are in conf/."""

from slowframe.registry import Entry, Plugin

_TARGETS = {
    "method": {
        "guided": "methods.guided:Guided",
        "flow": "methods.flow:Flow",
        "deeplle": "methods.deeplle:DeepLLE",
        "blend": "methods.baselines:Blend",
        "repeat": "methods.baselines:Repeat",
        "minterpolate": "methods.minterpolate:Minterpolate",
    },
    "encoder": {"light": "encoders:Light", "resnet18": "encoders:ResNet18"},
    "decoder": {"light": "decoders:Light", "paper": "decoders:Paper"},
    "loss": {
        "huber": "losses:Huber",
        "gradient": "losses:Gradient",
        "ssim": "losses:Ssim",
        "paper": "losses:Paper",
    },
    "schedule": {
        "constant": "schedules:Constant",
        "halving": "schedules:Halving",
        "cosine": "schedules:Cosine",
    },
    "flow": {"dis": "flow:Dis", "farneback": "flow:Farneback"},
    "period": {
        "autocorrelation": "period:Autocorrelation",
        "mcleod": "period:McLeod",
        "spectral": "period:Spectral",
        "given": "period:Given",
    },
    "persistence": {"giotto": "persistence:Giotto", "ripser": "persistence:Ripser"},
    "metric": {
        "psnr": "metrics.pixelwise:Psnr",
        "ssim": "metrics.pixelwise:Ssim",
        "vif": "metrics.perceptual:Vif",
        "dlm": "metrics.perceptual:Dlm",
        "nqm": "metrics.nqm:Nqm",
    },
}

plugin = Plugin(
    [
        Entry(kind, name, f"{__name__}.{target}")
        for kind, targets in _TARGETS.items()
        for name, target in targets.items()
    ],
    config_package="slowframe.conf",
)
