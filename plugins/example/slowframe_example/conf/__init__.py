"""The plugin's Hydra options, a folder for each group."""
