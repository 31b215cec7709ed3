//! Builds task graphs from small blueprints, and shows them as text.

mod changes;
mod lifecycle;
mod operations;

use std::collections::{BTreeSet, HashSet};

use petgraph::Direction;
use petgraph::graph::NodeIndex;

use super::{BuiltWorkflow, End, Subject, Task, TaskGraph, Update};
use crate::blueprint::{Blueprint, Resolver, Topology, read_values};
use crate::model::{Error, Instance, InstanceState, Link, Map, Result};

const HEAD: &str = "tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']
node_types:
  plain:
    derived_from: cloudify.nodes.Root
    interfaces: {cloudify.interfaces.lifecycle: {create: a.sh, start: a.sh, stop: a.sh, delete: a.sh}}
  checked:
    derived_from: plain
    interfaces: {cloudify.interfaces.validation: {check_status: a.sh}}
relationships:
  link:
    derived_from: cloudify.relationships.connected_to
    source_interfaces: {cloudify.interfaces.relationship_lifecycle: {establish: a.sh, unlink: a.sh}}
node_templates:";

const WEB_ON_DB: &str = "
  web: {type: plain, relationships: [{type: link, target: db}]}
  db: {type: plain}";

/// `web` reads an output of `network`, and has no relationship to it.
const MODULES: &str = "
  engine: {type: cloudify.nodes.terraform, properties: {resource_config: {use_existing_resource: true}}}
  web:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config: {source: {location: m}, variables: {v: {get_attribute: [network, outputs, v, value]}}}
    relationships: [{type: cloudify.relationships.terraform.run_on_host, target: engine}]
  network:
    type: cloudify.nodes.terraform.Module
    properties: {resource_config: {source: {location: m}}}
    relationships: [{type: cloudify.relationships.terraform.run_on_host, target: engine}]";

struct MainFile(String);

impl Resolver for MainFile {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok((path == "main.yaml").then(|| self.0.clone().into_bytes()))
    }

    fn exists(&self, path: &str) -> bool {
        ["main.yaml", "a.sh"].contains(&path)
    }

    fn fetch(&self, url: &str) -> Result<Vec<u8>> {
        Err(Error::new(format!("cannot fetch {url}")))
    }

    fn stored_blueprint(&self, id: &str) -> Result<String> {
        Err(Error::new(format!("there is no blueprint {id}")))
    }
}

/// An instance's id is its node's id followed by its index, such as `web1`.
struct Deployment {
    topology: Topology,
    instances: Vec<Instance>,
}

impl Deployment {
    fn new(templates: &str, state: InstanceState) -> Self {
        let blueprint = Blueprint::load("main.yaml", &MainFile(format!("{HEAD}{templates}"))).unwrap();
        let topology = blueprint.topology(Map::new()).unwrap();
        let planned = topology.instances().unwrap();
        let id = |position: usize| format!("{}{}", planned[position].node_id, planned[position].index);
        let link = |&(relationship, target): &(usize, usize)| Link { relationship, target_id: id(target) };
        let instances = planned.iter().enumerate().map(|(position, instance)| Instance {
            id: id(position),
            node_id: instance.node_id.clone(),
            index: instance.index,
            groups: instance.groups.clone(),
            state,
            resources: 0,
            links: instance.links.iter().map(link).collect(),
            is_removed: false,
        });
        Self { instances: instances.collect(), topology }
    }

    fn instance(&mut self, id: &str) -> &mut Instance {
        self.instances.iter_mut().find(|instance| instance.id == id).unwrap()
    }

    fn subject(&self) -> Subject<'_> {
        Subject { topology: &self.topology, instances: &self.instances }
    }

    fn build(&self, name: &str, parameters: &str) -> Result<BuiltWorkflow> {
        let workflow = &self.topology.workflows[name];
        let built = super::build(workflow, self.subject(), &workflow.bind(name, map(parameters), false)?)?;
        super::check_has_work(workflow, &built, "app").map(|()| built)
    }

    /// Shows the workflow's tasks, the instances that a scale leads to, or the refusal.
    fn run(&self, name: &str, parameters: &str) -> String {
        let shown = self.build(name, parameters).and_then(|built| match built {
            BuiltWorkflow::Tasks(graph) => Ok(self.show(&graph)),
            BuiltWorkflow::Reinstall(update) => Ok(self.update(Ok(*update))),
            BuiltWorkflow::Scale(scale) => {
                let instances = scale.topology.instances()?.into_iter();
                Ok(instances.map(|own| format!("{}{}", own.node_id, own.index)).collect::<Vec<_>>().join(" "))
            }
        });
        shown.unwrap_or_else(refusal)
    }

    fn update(&self, update: Result<Update>) -> String {
        let graph = update.and_then(|update| super::update(self.subject(), &update, &HashSet::new()));
        graph.map_or_else(refusal, |graph| self.show(&graph))
    }

    /// Gives each sequence a numbered line, which names the lines that it waits for.
    fn show(&self, graph: &TaskGraph) -> String {
        let is_finish = |task: &NodeIndex| matches!(graph.tasks[*task], Task::Finish { .. });
        let is_work = |task: &NodeIndex| !matches!(graph.tasks[*task], Task::Join);
        let tasks: Vec<NodeIndex> = graph.tasks.node_indices().filter(is_work).collect();
        let line_of = |task| 1 + tasks.iter().filter(|other| **other < task && is_finish(other)).count();
        let lines = tasks.split_inclusive(is_finish).map(|sequence| {
            let Task::Finish { instance } = graph.tasks[sequence[sequence.len() - 1]] else { unreachable!() };
            let (mut awaited, mut pending) = (BTreeSet::new(), vec![sequence[0]]);
            while let Some(task) = pending.pop() {
                for before in graph.tasks.neighbors_directed(task, Direction::Incoming) {
                    if is_work(&before) {
                        awaited.insert(format!(", after {}{}", line_of(before), self.step(graph, before)));
                    } else {
                        pending.push(before);
                    }
                }
            }
            let steps: String = sequence.iter().map(|task| self.step(graph, *task)).collect();
            let (id, awaited) = (&self.instances[instance].id, awaited.into_iter().collect::<String>());
            format!("{}. {id}{awaited}:{steps}", line_of(sequence[0]))
        });
        lines.chain(graph.notes.iter().map(|note| format!("note: {note}"))).collect::<Vec<_>>().join("\n")
    }

    /// A state is in brackets, a relationship's operation names its target, and `?` marks one that may fail.
    fn step(&self, graph: &TaskGraph, task: NodeIndex) -> String {
        match &graph.tasks[task] {
            Task::SetState { state, .. } => format!(" [{state}]"),
            Task::Operation(_, call) => {
                let name = call.name.trim_start_matches("cloudify.interfaces.");
                let name = name.trim_start_matches("relationship_").trim_start_matches("lifecycle.");
                let link = call.link.map(|(target, end)| {
                    format!("({}{})", if end == End::Target { "on " } else { "" }, self.instances[target].id)
                });
                let may_fail = if graph.may_fail.contains(&task) { "?" } else { "" };
                format!(" {name}{}{may_fail}", link.unwrap_or_default())
            }
            Task::Join | Task::Finish { .. } => String::new(),
        }
    }
}

fn map(yaml: &str) -> Map {
    read_values("parameters", format!("{{{yaml}}}").as_bytes()).unwrap().as_map().unwrap().clone()
}

fn refusal(error: Error) -> String {
    format!("refused: {error}")
}
