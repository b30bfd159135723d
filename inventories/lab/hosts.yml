---
# The lab's pool. Addresses are in host_vars, which also has c-wn3 and c-wn4 for when they are asked for.
manager:
  hosts:
    c-head:
execute:
  hosts:
    c-wn1:
    c-wn2:
submit:
  children:
    manager:
    execute:
