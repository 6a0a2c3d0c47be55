name: minterpolate
options: mi_mode=mci:mc_mode=aobmc:vsbmc=1:scd=none
