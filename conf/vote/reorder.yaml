name: reorder
