"""The gateway and tokens."""

from pool_daemons.config.knobs import Knob

KNOBS = [
    Knob("POOL_GATEWAY_MAP_FILE", "$(ETC)/gateway.map", "path", "The account and group that each outsider gets."),
    Knob("POOL_GATEWAY_BAN_FILE", "$(ETC)/gateway.ban", "path", "Identities and addresses that are turned away."),
    Knob("POOL_GATEWAY_CA_DIR", "$(ETC)/gateway.ca", "path", "Authorities trusted for people's certificates; CRLs."),
    Knob("POOL_GATEWAY_MAX_CONNECTIONS", "32", "integer", "The most that one identity may have open at a gateway."),
    Knob("POOL_TOKEN_KEY_DIR", "$(POOL_KEY_DIR)/tokens", "path", "The keys that sign tokens, a file for each."),
    Knob("TRUST_DOMAIN", "$(UID_DOMAIN)", "text", "The issuer that tokens name."),
    Knob("SEC_TOKEN_ISSUER_KEY", "", "text", "The key that signs new tokens; the newest if unset."),
    Knob("POOL_TOKEN_LIFETIME", "7776000", "integer", "Seconds that a token lasts, unless -lifetime says otherwise."),
    Knob("SEC_TOKEN_DIRECTORY", "~/.condor/tokens.d", "path", "Where commands find the user's tokens."),
    Knob("AUTH_SSL_CLIENT_CERTFILE", "~/.condor/usercert.pem", "path", "The user's certificate, for a gateway."),
    Knob("AUTH_SSL_CLIENT_KEYFILE", "~/.condor/userkey.pem", "path", "That certificate's key."),
    Knob("AUTH_SSL_CLIENT_CAFILE", "~/.condor/pool-ca.pem", "path", "The pool's authority, for a user with no token."),
    Knob("POOL_GATEWAY", "", "text", "HOST[:PORT] of the gateway that commands use when they name no other."),
]
