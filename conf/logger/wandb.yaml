mode: offline
project: slowframe
entity: null
group: null
tags: []
