import re
import subprocess

import yaml
from prometheus_client import CollectorRegistry

from journals.catalog.regions import add_region
from project.metrics import CatalogCollector
from tests.support.servers import ROOT, find_program, free_port

RULES, CASES = ROOT / "deploy/alerts.yaml", ROOT / "deploy/alerts.test.yaml"


def test_every_alert_has_a_case_that_promtool_passes():
    subprocess.run([find_program("promtool"), "test", "rules", CASES], check=True)
    alerts = set(re.findall(r"alert: (\w+)", RULES.read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)", CASES.read_text()))


def test_workers_report_what_the_alerts_read(db):
    add_region("eu", gazette_address=f"127.0.0.1:{free_port()}")
    registry = CollectorRegistry()
    registry.register(CatalogCollector())
    assert registry.get_sample_value("almanac_region_linked", {"region": "eu"}) == 1

    rules = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
    read = {name for rule in rules for name in re.findall(r"almanac_(?!link_)\w+", rule["expr"])}
    assert read <= {family.name for family in registry.collect()}
