mode: ${oc.env:WANDB_MODE,offline}
project: ${oc.env:WANDB_PROJECT,slowframe}
entity: ${oc.env:WANDB_ENTITY,null}
name: ${oc.env:WANDB_NAME,null}  # null gives the task, the input and the keys that you set
group: ${oc.env:WANDB_RUN_GROUP,null}  # null groups the jobs of a sweep
tags: ${oc.env:WANDB_TAGS,null}
