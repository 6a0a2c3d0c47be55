name: autocorrelation
