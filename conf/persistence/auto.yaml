# giotto where giotto-tda is installed, ripser elsewhere.
name: auto
coefficient: 41
