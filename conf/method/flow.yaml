name: flow
effort: ${quality.unfitted}
