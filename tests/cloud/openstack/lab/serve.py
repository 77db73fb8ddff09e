"""One OpenStack service with all its parts in one process, so that they need no message broker. It runs in the lab's root."""

import sys
from collections.abc import Callable
from typing import Any

NAME = sys.argv[1]
sys.argv[1:] = ["--config-file", f"/run/{NAME}.conf"]


def on_threads(application: Callable[..., Any], port: int) -> None:
    from socketserver import ThreadingMixIn
    from wsgiref.simple_server import WSGIServer, make_server

    class Server(ThreadingMixIn, WSGIServer):
        request_queue_size = 128

    make_server("127.0.0.1", port, application, Server).serve_forever()


def on_eventlet(application: Callable[..., Any], port: int) -> None:
    import eventlet.wsgi

    eventlet.wsgi.server(eventlet.listen(("127.0.0.1", port), backlog=128), application)


def keystone() -> None:
    from keystone.server import wsgi

    on_threads(wsgi.initialize_public_application(), 5000)


def placement() -> None:
    import os

    from placement import wsgi

    os.symlink("/run/placement.conf", "/tmp/placement.conf")
    os.environ["OS_PLACEMENT_CONFIG_DIR"] = "/tmp"
    on_threads(wsgi.init_application(), 8778)


def glance() -> None:
    import os

    from glance.common import wsgi_app

    os.symlink("/run/glance.conf", "/tmp/glance-api.conf")
    os.environ["OS_GLANCE_CONFIG_DIR"] = "/tmp"
    on_threads(wsgi_app.init_app(), 9292)


def neutron() -> None:
    import neutron.cmd.eventlet  # noqa: F401 - It patches the standard library.
    from neutron.common import config
    from neutron_lib import context
    from neutron_lib.plugins import directory

    config.register_common_config_options()
    config.init(sys.argv[1:])
    config.setup_logging()
    config.set_config_defaults()
    application = config.load_paste_app("neutron")
    # Nova takes only ports that are bound, and Neutron binds them only on a host with an agent.
    agent = {"agent_type": "Open vSwitch agent", "binary": "neutron-openvswitch-agent", "host": "hypervisor", "topic": "N/A"}
    agent["configurations"] = {"tunnel_types": ["vxlan"], "bridge_mappings": {}}
    directory.get_plugin().create_or_update_agent(context.get_admin_context(), agent)
    on_eventlet(application, 9696)


def nova() -> None:
    import time
    import urllib.request
    from pathlib import Path

    import nova.cmd  # noqa: F401 - It patches the standard library.
    from nova import config, context, objects, service
    from nova.api import wsgi
    from oslo_config import cfg
    from oslo_log import log

    config.parse_args(sys.argv)
    log.setup(cfg.CONF, "nova")
    objects.register_all()
    application = wsgi.Loader().load_app("osapi_compute")
    # The scheduler does not start before the catalogue has Placement.
    while not Path("/var/log/lab/catalogue-is-whole").exists():
        time.sleep(0.2)
    urllib.request.urlopen("http://127.0.0.1:8778").close()
    for part in ["conductor", "scheduler", "compute"]:
        service.Service.create(binary=f"nova-{part}", topic=part, periodic_enable=False).start()
    objects.host_mapping.discover_hosts(context.get_admin_context())
    on_eventlet(application, 8774)


def cinder() -> None:
    import cinder.cmd.volume  # noqa: F401 - It patches the standard library, and declares the backends' options.
    from cinder import coordination, objects, rpc, service
    from cinder.common import config
    from oslo_config import cfg
    from oslo_log import log
    from oslo_service import wsgi

    objects.register_all()
    cfg.CONF(sys.argv[1:], project="cinder")
    config.set_middleware_defaults()
    log.setup(cfg.CONF, "cinder")
    coordination.COORDINATOR.start()
    rpc.init(cfg.CONF)
    service.Service.create(binary="cinder-scheduler").start()
    service.Service.create(binary="cinder-volume", host="storage@fake", service_name="fake").start()
    on_eventlet(wsgi.Loader(cfg.CONF).load_app("osapi_volume"), 8776)


def octavia() -> None:
    from octavia.api import app
    from octavia.controller.queue.v2 import consumer
    from oslo_config import cfg

    application = app.setup_app(argv=sys.argv)
    consumer.ConsumerService(0, cfg.CONF).run()
    on_threads(application, 9876)


{it.__name__: it for it in [keystone, placement, glance, neutron, nova, cinder, octavia]}[NAME]()
