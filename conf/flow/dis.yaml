name: dis
