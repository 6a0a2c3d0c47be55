name: warped
flow: ${flow}
