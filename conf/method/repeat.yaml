name: repeat
