---
pool_shared_directory: ""
