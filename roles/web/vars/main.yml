---
__pool_web_unit: /etc/systemd/system/condor-web.service
