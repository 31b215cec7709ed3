//! A saved plan, as the parts that a page or a text is made of.

use serde::{Deserialize, Serialize};

use super::losses::losses_of;
use super::resource_diff::{attribute, resource};
use crate::model::{
    Counts, Difference, InstanceState, PlanOutcome, Preview, ResourceDiff, Result, Reveal, SpeculativePlan,
    Upgrade, counted, in_backticks, one_line,
};
use crate::store::{ChangedSetting, Decision, PlannedNode, PlannedTask, SettingKind, StoredPlan};

/// This is a saved plan as it is shown to people. No text in it holds a line break or a control character.
#[derive(Serialize, Deserialize)]
pub struct View {
    pub title: String,
    /// A sentence for each thing that is destroyed or replaced. These are shown first, under `LOSSES`.
    pub losses: Vec<String>,
    pub facts: Vec<String>,
    pub rows: Vec<[String; 6]>,
    pub diffs: Vec<Diff>,
    pub total: String,
}

pub const HEADER: [&str; 6] = ["Node", "Status", "Add", "Change", "Destroy", "Details"];
pub const LOSSES: &str = "Destroyed or replaced";
const ABOUT_PREVIEWS: &str =
    "A preview is not applied: its node is planned again, with the real values, at its turn";

/// The changes of one node, or of one kind of setting.
#[derive(Serialize, Deserialize)]
pub struct Diff {
    pub name: String,
    pub is_preview: bool,
    /// A line starts with `+`, `-`, `!` or a space.
    pub lines: Vec<String>,
}

impl Diff {
    pub fn title(&self) -> String {
        if self.is_preview { format!("{} (preview)", self.name) } else { self.name.clone() }
    }
}

/// With `only`, the view has the diff of that node alone.
pub fn view(
    plan: &StoredPlan,
    only: Option<&PlannedNode>,
    reveal: Reveal,
    diff_of: impl Fn(&Preview) -> Result<Vec<ResourceDiff>>,
) -> Result<View> {
    let details = &plan.details;
    let nodes: Vec<&PlannedNode> = only.map_or_else(|| details.nodes.iter().collect(), |node| vec![node]);
    let name = |node: &PlannedNode| {
        let is_shared = details
            .nodes
            .iter()
            .any(|other| other.node_id == node.node_id && other.instance_id != node.instance_id);
        if is_shared { &node.instance_id } else { &node.node_id }.clone()
    };
    let inputs = details.inputs.iter().flat_map(|input| attribute('!', input, "", reveal));
    let settings = |are_guards: bool| {
        let is_listed = |setting: &&ChangedSetting| {
            (setting.kind == SettingKind::Guard) == are_guards
                && only.is_none_or(|node| setting.node_id.as_ref() == Some(&node.node_id))
        };
        let named = details.settings.iter().filter(is_listed).map(
            |ChangedSetting { node_id, difference, .. }| {
                let owner = node_id.as_ref().map(|id| format!("{id}: ")).unwrap_or_default();
                Difference { path: owner + &difference.path, ..difference.clone() }
            },
        );
        named.flat_map(|difference| attribute('!', &difference, "", reveal)).collect::<Vec<_>>()
    };
    let of_settings =
        [("guards", settings(true)), ("inputs", inputs.collect()), ("settings", settings(false))];
    let mut diffs =
        Vec::from(of_settings.map(|(name, lines)| Diff { name: name.to_owned(), is_preview: false, lines }));
    let (mut losses, mut facts) = (Vec::new(), facts(plan));
    facts.extend(nodes.iter().any(|node| node.speculative().is_some()).then(|| ABOUT_PREVIEWS.to_owned()));
    for node in &nodes {
        for preview in node.previews() {
            let resources = diff_of(preview)?;
            losses.extend(losses_of(&name(node), node, preview, &resources));
            facts.extend(limits_of(&name(node), preview));
            let lines = resources.iter().flat_map(|diff| resource(diff, reveal)).collect();
            diffs.push(Diff { name: name(node), is_preview: preview.speculative.is_some(), lines });
        }
    }
    diffs.retain(|diff| !diff.lines.is_empty());
    for Diff { name, lines, .. } in &mut diffs {
        lines.iter_mut().chain([name]).for_each(|text| *text = one_line(text));
    }

    let total = match details.settings.len() {
        _ if details.changes_nodes() => total(&nodes),
        count if details.has_changes() => {
            format!("{} to change, and no resource.", counted(count, "setting"))
        }
        _ => "No changes.".to_owned(),
    };
    Ok(View {
        title: format!(
            "Plan {}: {} of {} ({})",
            plan.id,
            details.workflow_id,
            plan.deployment_id,
            plan.status.word()
        ),
        losses: losses.iter().map(|loss| one_line(loss)).collect(),
        facts: facts.iter().map(|fact| one_line(fact)).collect(),
        rows: nodes.iter().map(|node| row(name(node), node).map(|cell| one_line(&cell))).collect(),
        diffs,
        total,
    })
}

fn total(nodes: &[&PlannedNode]) -> String {
    let in_words = |counts @ Counts { add, change, destroy, .. }: Counts| {
        let usual = format!("{add} to add, {change} to change, {destroy} to destroy");
        std::iter::once(usual).chain(counts.rarer()).collect::<Vec<_>>()
    };
    let upgraded = nodes.iter().flat_map(|node| upgrades(node)).count();
    let deferred = nodes.iter().filter(|node| node.outcome() == PlanOutcome::Deferred).count();
    let mut parts = in_words(nodes.iter().map(|node| node.counts()).sum());
    parts.extend((upgraded > 0).then(|| format!("{upgraded} to upgrade")));
    parts.extend((deferred > 0).then(|| format!("and {deferred} deferred")));
    let previews: Vec<_> = nodes.iter().filter_map(|node| node.speculative()).collect();
    if previews.is_empty() {
        return parts.join(", ") + ".";
    }
    let previewed = in_words(previews.iter().map(|plan| plan.counts).sum()).join(", ");
    let is_complete = previews.len() == deferred && previews.iter().all(|plan| plan.doubts.is_empty());
    let rest = if is_complete { "" } else { ", and what they cannot show" };
    format!("{}. Previews: {previewed}{rest}.", parts.join(", "))
}

/// Says what the plan cannot show of a deferred operation, and why.
fn limits_of(name: &str, preview: &Preview) -> Vec<String> {
    let name = in_backticks(name);
    let Some(SpeculativePlan { doubts, missing, .. }) = &preview.speculative else {
        return preview.obstacle.iter().map(|why| format!("{name} has no preview: {why}")).collect();
    };
    let incomplete =
        (!doubts.is_empty()).then(|| format!("The preview of {name} is incomplete: {}", doubts.join("; ")));
    let missing =
        listed(&format!("Missing from the preview of {name}"), missing.iter().map(|own| in_backticks(own)));
    incomplete.into_iter().chain(missing).collect()
}

fn upgrades(node: &PlannedNode) -> impl Iterator<Item = &Upgrade> {
    node.previews().flat_map(|preview| &preview.upgrades)
}

fn facts(StoredPlan { details, execution_id, .. }: &StoredPlan) -> Vec<String> {
    let decided = |verb: &str, Decision { by, at, comment }: &Decision| {
        let comment =
            comment.as_ref().map(|text| format!(": {}", text.lines().collect::<Vec<_>>().join(" ")));
        format!("{verb} by {by} at {}{}", at.strftime("%F %R UTC"), comment.unwrap_or_default())
    };
    let guards = details.settings.iter().filter(|setting| setting.kind == SettingKind::Guard);
    let guards = guards.map(|ChangedSetting { node_id, difference, .. }| {
        in_backticks(&difference.path)
            + &node_id.as_ref().map(|id| format!(" of {}", in_backticks(id))).unwrap_or_default()
    });
    let protected = details.protected().into_iter().map(|address| in_backticks(&address));
    let rule = match execution_id {
        None => {
            "Protected, and destroyed or forgotten only if whoever applies the plan gives `allow_protected`"
        }
        Some(_) => "Protected, and allowed to be destroyed or forgotten",
    };
    let [old, new] = [&details.basis.blueprint_id, &details.blueprint_id];
    (listed("It changes guards", guards).into_iter())
        .chain(details.approvals().map(|decision| decided("Approved", decision)))
        .chain(details.rejected.iter().map(|decision| decided("Rejected", decision)))
        .chain(details.follows.iter().map(|id| format!("It has what plan {id} deferred")))
        .chain(details.followed_by.iter().map(|id| format!("What it deferred is in plan {id}")))
        .chain((old != new).then(|| format!("The blueprint changes from {old} to {new}")))
        .chain(details.stale_because.iter().map(|why| format!("Out of date: {why}")))
        .chain(listed(rule, protected))
        .chain(listed("`allow_protected` was given by", details.allow_protected_by.iter().cloned()))
        .chain(details.notes.iter().cloned())
        .collect()
}

/// None if there are no items. A long list is not cut short, since each item may be the one that matters.
fn listed(heading: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let items: Vec<String> = items.collect();
    (!items.is_empty()).then(|| format!("{heading}: {}", items.join(", ")))
}

fn row(name: String, node: &PlannedNode) -> [String; 6] {
    let counts @ Counts { add, change, destroy, .. } = node.expected_counts();
    // One that only says that it would run is a script's.
    let is_planned = |preview: &Preview| preview.outcome != PlanOutcome::Changes || preview.diff().is_some();
    let is_counted = node.speculative().is_some()
        || node.previews().any(|preview| preview.outcome != PlanOutcome::Deferred && is_planned(preview));
    let [add, change, destroy] =
        [add, change, destroy].map(|count| if is_counted { count.to_string() } else { String::new() });
    let status = match node.outcome() {
        PlanOutcome::NoChanges => "no changes",
        PlanOutcome::Changes => "changes",
        PlanOutcome::Deferred => match node.speculative() {
            None => "deferred",
            Some(plan) if plan.doubts.is_empty() => "deferred (preview)",
            Some(_) => "deferred (incomplete preview)",
        },
    };
    let course = node.becomes.map(|state| match state {
        InstanceState::Started => "install".to_owned(),
        InstanceState::Deleted => "uninstall".to_owned(),
        state => format!("back to {state}"),
    });
    let has_plan = node.previews().any(is_planned);
    let is_listed =
        |task: &&PlannedTask| !has_plan || task.preview.as_ref().is_some_and(|preview| !is_planned(preview));
    let listed: Vec<&str> =
        node.tasks.iter().filter(is_listed).filter_map(|task| task.operation.rsplit('.').next()).collect();
    let runs = (!listed.is_empty()).then(|| format!("runs {}", listed.join(", ")));
    let reason = node.previews().find_map(|preview| preview.reason.clone());
    let upgrades = upgrades(node)
        .map(|Upgrade { name, before, after }| format!("upgrade {name} from {before} to {after}"));
    let details = [course, runs, reason].into_iter().flatten().chain(counts.rarer()).chain(upgrades);
    [name, status.to_owned(), add, change, destroy, details.collect::<Vec<_>>().join("; ")]
}
