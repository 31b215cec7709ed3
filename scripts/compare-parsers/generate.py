"""Random blueprints that use every section of the language. Most are valid."""

import random
from typing import Any

from cases import INPUTS, MAIN, Files
from mutate import dump
from reference import Json

LINK = "cloudify.relationships."
SAMPLES: Json = {"string": "a-b", "integer": 2, "float": 0.5, "boolean": True, "list": [1, 2], "dict": {"k": "v"}}
CONSTRAINTS: Json = {
    "string": [{"pattern": "a.*"}, {"min_length": 2}, {"valid_values": ["a-b"]}],
    "integer": [{"in_range": [1, 3]}, {"greater_than": 1}, {"equal": 2}],
    "list": [{"length": 2}, {"max_length": 3}],
}
PLUGIN = {"executor": "central_deployment_agent", "install": False}


class Generator:
    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.version = chance.choice([0, 1, 2, 3, 3, 4, 4, 5, 5, 5])
        self.layout = chance.choice(["whole", "spread", "namespace", "namespaces"])
        self.nodes = [f"n{number}" for number in range(chance.randint(1, 5))]

    def blueprint(self) -> Files:
        """The sections are in the main file, or spread over imports, or under one or two namespaces."""
        own = self.sections()
        main: Json = {"tosca_definitions_version": f"cloudify_dsl_1_{self.version}", "imports": ["base.yaml"]}
        files = {"base.yaml": dump(self.base()), "run.sh": "true\n"}
        layout = self.layout
        prefix = "a--" if layout.startswith("namespace") else ""
        imported = {
            section: own.pop(section) for section in list(own) if prefix or (layout == "spread" and self.maybe())
        }
        if prefix:
            # Cloudify can give neither of these a namespace.
            imported.pop("deployment_settings", None)
            imported.pop("labels", None)
        main["imports"].append(f"{prefix}lib/part.yaml")
        if layout == "namespaces" and "policies" not in imported:
            main["imports"].append("b--lib/part.yaml")
        if self.maybe():
            files[INPUTS] = dump({f"{prefix}integer": self.chance.choice([2, 2, 3])})
        return files | {MAIN: dump(main | own), "lib/part.yaml": dump(imported)}

    def maybe(self, odds: float = 0.5) -> bool:
        return self.chance.random() < odds

    def since(self, version: int) -> bool:
        """Now and then a feature is used too early."""
        return self.version >= version or self.maybe(0.01)

    def some(self, **options: Any) -> Json:
        return {key: value for key, value in options.items() if value is not None and self.maybe()}

    def base(self) -> Json:
        return {
            "plugins": {"script": PLUGIN},
            "node_types": {
                "cloudify.nodes.Root": {"interfaces": {"life": {"create": {}}}},
                "cloudify.nodes.Compute": {"derived_from": "cloudify.nodes.Root"},
            },
            "relationships": {
                f"{LINK}depends_on": {"properties": {"connection_type": {"default": "all_to_all"}}},
                f"{LINK}connected_to": {"derived_from": f"{LINK}depends_on"},
                f"{LINK}contained_in": {"derived_from": f"{LINK}depends_on"},
            },
        }

    def sections(self) -> Json:
        required = {
            "inputs": {kind: self.declaration(kind) for kind in SAMPLES},
            "plugins": {"ops": PLUGIN, "far": PLUGIN | {"executor": "host_agent"}},
            "node_types": self.node_types(),
            "relationships": {
                "uses": {"derived_from": f"{LINK}connected_to", "source_interfaces": self.interfaces("SOURCE", True)}
            },
            "node_templates": {name: self.node(place) for place, name in enumerate(self.nodes)},
        }
        if self.version >= 2:
            required["data_types"] = {
                "Pair": {"properties": {"left": {"default": self.value("SELF")}, "right": {"required": False}}},
                "Box": {"derived_from": "Pair", "properties": {"inner": {"type": "Pair", "default": {"right": 1}}}},
            }
        schedule = {"workflow": "go", "since": self.chance.choice(["+1d", "2031-07-01 9:30"])} | self.some(
            timezone="Asia/Tokyo", recurrence="2 weeks", weekdays=["MO"], workflow_parameters={"p": self.call(None)}
        )
        return (
            required
            | self.groups()
            | self.some(
                description="Words." if self.since(2) else None,
                outputs={"out": {"value": {"at": self.value(None)}}},
                capabilities={"cap": {"value": self.call(None), "description": "Words."}},
                labels={"env": {"values": ["x", {"get_input": "string"}]}},
                blueprint_labels={"kind": {"values": ["x"]}},
                resource_tags={"owner": {"get_sys": ["deployment", "owner"]}} if self.since(3) else None,
                deployment_settings=self.some(display_name={"get_input": "string"}, default_schedules={"s": schedule}),
                workflows={"go": "ops.flows.go", "run": self.workflow()},
            )
        )

    def declaration(self, kind: str) -> Json:
        constraints = [self.chance.choice(CONSTRAINTS[kind])] if kind in CONSTRAINTS else None
        return {"default": SAMPLES[kind]} | self.some(type=kind, constraints=constraints)

    def workflow(self) -> Json:
        return {"mapping": self.chance.choice(["ops.flows.run", "run.sh"])} | self.some(
            parameters={"p": self.declaration(self.chance.choice(list(SAMPLES)))},
            is_cascading=True,
            availability_rules={"node_instances_active": ["all"]} if self.since(4) else None,
        )

    def node_types(self) -> Json:
        properties = {"fixed": {"default": {"k": ["v"]}}, "free": {"default": self.value("SELF")}}
        box = {"box": {"type": "Box"} | self.some(default={"inner": {"left": 5}})} if self.version >= 2 else {}
        return {
            "Base": {
                "derived_from": self.chance.choice(["cloudify.nodes.Root", "cloudify.nodes.Compute"]),
                "properties": properties | box,
                "interfaces": self.interfaces("SELF", True),
            },
            "Child": {"derived_from": "Base"}
            | self.some(properties={name: {"type": "Box", "default": {"right": 2}} for name in box})
            | self.some(interfaces=self.interfaces("SELF", True)),
        }

    def interfaces(self, own: str, of_type: bool) -> Json:
        def operation() -> Any:
            implementation = self.chance.choice(["ops.a", "ops.b", "run.sh"] * 8 + ["far.a"])
            if self.maybe(0.3):
                return self.chance.choice([implementation, implementation, {}])
            value = self.value(own)
            return self.some(
                implementation=implementation,
                inputs={self.chance.choice("xy"): {"default": value} if of_type else value},
                max_retries=3 if self.since(1) else None,
                timeout=1.5,
            )

        return {"life": self.some(create=operation(), start=operation())}

    def node(self, place: int) -> Json:
        links = []
        targets = self.chance.sample(self.nodes[:place], min(place, self.chance.randint(0, 2)))
        for number, target in enumerate(targets):
            kinds = ["uses", f"{LINK}depends_on"] + [f"{LINK}contained_in"] * (0 if number else 3)
            link = {"type": self.chance.choice(kinds), "target": target}
            if self.maybe(0.15):
                link["properties"] = {"connection_type": "all_to_one"}
            side = self.chance.choice(["source_interfaces", "target_interfaces"])
            links.append(link | self.some(**{side: self.interfaces("TARGET", False)}))
        scalable = {"capabilities": {"scalable": {"properties": self.counts()}}}
        scale = scalable if self.since(3) and self.maybe() else self.some(instances={"deploy": 2})
        box = {"inner": {"right": self.value("SELF")}} if self.version >= 2 else None
        return {
            "type": self.chance.choice(["Base", "Child"]),
            "properties": self.some(free=self.value("SELF"), box=box),
            "relationships": links,
        } | (scale | self.some(interfaces=self.interfaces("SELF", False)))

    def counts(self) -> Json:
        count = self.chance.choice([0, 1, 2, 2, 2, 3, {"get_input": "integer"}])
        # Cloudify puts a namespace on the word `UNBOUNDED`, and then refuses it.
        unbounded = -1 if self.layout.startswith("namespace") else "UNBOUNDED"
        return {"default_instances": count} | self.some(max_instances=self.chance.choice([3, -1, unbounded]))

    def groups(self) -> Json:
        free = list(self.nodes)
        groups: Json = {}
        for number in range(self.chance.randint(0, 3)):
            self.chance.shuffle(free)
            size = self.chance.randint(1, 3)
            groups[f"g{number}"] = {"members": free[:size]}
            free = [*free[size:], f"g{number}"]
        if not groups or not self.since(3):
            return {"groups": groups}
        policies = {
            f"scale_{name}": {"type": "cloudify.policies.scaling", "targets": [name], "properties": self.counts()}
            for name in groups
        }
        return {"groups": groups, "policies": policies}

    def value(self, own: str | None) -> Any:
        if self.maybe(0.3):
            return self.chance.choice(list(SAMPLES.values()))
        return self.call(own) if self.maybe(0.8) else {"in": [self.call(own)]}

    def text(self) -> Any:
        return self.chance.choice(["x-y", {"get_input": "string"}, {"string_upper": "x"}])

    def call(self, own: str | None) -> Json:
        node = self.chance.choice([*self.nodes, *([own] if own else [])])
        calls: list[Json] = [
            {"get_input": self.chance.choice([*SAMPLES, ["list", 0], ["dict", "k"]])},
            {"get_property": [node, *["fixed", "k", 0][: self.chance.randint(1, 3)]]},
            {"get_attribute": [node, self.text()]},
            {"get_secret": self.chance.choice([self.text(), ["key", "part"]])},
            {"get_capability": [self.text(), "cap"]},
            {"get_group_capability": ["group", ["a", "b"]]},
            {"get_environment_capability": "cap"},
            {"get_label": [self.text(), 0]},
            {"get_sys": ["tenant", "name"]},
            {"get_consumers": "count"},
            {"string_find": [self.text(), "-"]},
            {"string_replace": [self.text(), "-", self.text()]},
            {"string_split": [self.text(), "-", 0]},
            {"string_lower": self.text()},
        ]
        if own:
            calls += [{"get_attributes_list": [own, "ip"]}, {"get_attributes_dict": [own, "ip", ["a", "b"]]}]
        if self.version >= 1 and self.maybe(0.15):
            return {"concat": [self.chance.choice(calls), self.chance.choice(list(SAMPLES.values()))]}
        if self.version >= 3 and self.maybe(0.1):
            return {"merge": [{"get_input": "dict"}, {"more": self.chance.choice(calls)}]}
        return self.chance.choice(calls)
