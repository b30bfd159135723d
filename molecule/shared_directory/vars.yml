---
pool_shared_directory: /srv/shared
head: {name: c-head, address: 192.168.56.210, roles: [manager, submit]}
worker: {name: c-wn1, address: 192.168.56.211, roles: [execute]}
absent_worker: {name: c-wn2, address: 192.168.56.212, roles: [execute]}
__pool_members: ["{{ head }}", "{{ worker }}"]
