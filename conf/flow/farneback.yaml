name: farneback
window: 15
