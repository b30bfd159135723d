"""The HTTP side: routes, and what keeps other sites from reading or scripting the page."""

import asyncio
import ipaddress
import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.web import metrics, rendering
from pool_daemons.web.pages import PAGES
from pool_daemons.web.source import Source, Survey
from pool_daemons.web.trends import Trends
from pool_daemons.web.visit import NotFound, Visit

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class Site:
    def __init__(self, config: Config, host_names: list[str]) -> None:
        self.source = Source(config)
        self.trends = Trends()
        self.templates = rendering.environment()
        self.templates.globals["pool_name"] = config.text("UID_DOMAIN")
        self.host_names = {name.lower() for name in host_names}

    @web.middleware
    async def check_host(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Another site's script can reach this server through that site's own name, by changing what it resolves to."""
        header = request.headers.get(hdrs.HOST, "").lower()
        host = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0].removesuffix(".")
        if host not in self.host_names and not is_address(host):
            fix = "Use its address, or start `poolctl web` with --allow-host NAME."
            raise web.HTTPMisdirectedRequest(text=f"This server does not answer to that name. {fix}\n")
        return await handler(request)

    async def page(self, name: str, request: web.Request) -> web.Response:
        visit, code = Visit(self.source, self.trends, request.query), 200
        try:
            template, variables = name, await PAGES[name](visit)
        except PoolError as error:
            template, variables, code = "error", {"error": error}, 404 if isinstance(error, NotFound) else 400
        text = self.templates.get_template(f"{template}.html").render(
            variables,
            here=name,
            query=dict(request.query),
            failures=visit.failures,
            several=len(self.source.schedds) > 1,
            now=time.time(),
        )
        return web.Response(text=text, status=code, content_type="text/html")

    async def metrics(self, request: web.Request) -> web.Response:
        body = await metrics.exposition(Survey(self.source))
        return web.Response(body=body, headers={hdrs.CONTENT_TYPE: metrics.CONTENT_TYPE})

    async def sample(self, app: web.Application) -> AsyncIterator[None]:
        sampling = asyncio.create_task(self.trends.follow(self.source))
        yield
        sampling.cancel()


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def application(site: Site) -> web.Application:
    app = web.Application(middlewares=[site.check_host])
    for name in PAGES:
        app.router.add_get("/" if name == "overview" else f"/{name}", partial(site.page, name))
    app.router.add_get("/metrics", site.metrics)
    app.router.add_static("/static", Path(__file__).with_name("static"))
    app.on_response_prepare.append(add_headers)
    app.cleanup_ctx.append(site.sample)
    return app
