name: mcleod
