---
pool_gateway_map: []
pool_gateway_bans: []
pool_gateway_authorities: []
