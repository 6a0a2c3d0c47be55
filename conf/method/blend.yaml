name: blend
