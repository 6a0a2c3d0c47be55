"""An example plugin. Every slowframe command imports this file, so it imports nothing heavy."""

from slowframe.registry import Entry, Plugin

plugin = Plugin(
    [
        Entry("encoder", "example", "slowframe_example.encoder:Dilated"),
        Entry("activation", "example", "slowframe_example.activation:Mish"),
        Entry("loss", "example", "slowframe_example.loss:Charbonnier"),
        Entry("period", "example", "slowframe_example.period:FirstReturn"),
        Entry("vote", "example", "slowframe_example.vote:NearbyMean"),
        Entry("method", "example", "slowframe_example.method:CorrectedBlend"),
    ],
    config_package="slowframe_example.conf",
)
