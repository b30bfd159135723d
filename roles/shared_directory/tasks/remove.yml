---
- name: Stop exporting or mounting the shared directory
  pool_nfs_share:
    path: ""
