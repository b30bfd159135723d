"""Warning of a certificate that will soon expire, while there is still time to renew it."""

from pool_daemons.classad.wire import WireAd
from pool_daemons.wire.claims import moment
from pool_daemons.wire.tls import Credentials

NOTICE_SECONDS = 180 * 86400  # site.yml renews a certificate in its last year
CHECK_SECONDS = 86400


def expiry_attributes(credentials: Credentials, now: float) -> WireAd:
    path, expires = min(credentials.expiries.items(), key=lambda item: item[1])
    attributes: WireAd = {"CertificateExpires": expires}
    if expires - now < NOTICE_SECONDS:
        attributes["CertificateWarning"] = (
            f"{path} {'expires' if expires > now else 'expired'} at {moment(expires)}, "
            "after which this host cannot reach the others. Run site.yml to renew it."
        )
    return attributes
