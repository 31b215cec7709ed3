//! A saved plan, as the parts that a page or a text is made of.

use super::line_diff::{self, inline};
use super::time;
use crate::model::{
    Counts, Difference, InstanceState, PlanOutcome, Preview, ResourceDiff, Result, Reveal, Upgrade, counted,
    in_backticks, one_line,
};
use crate::store::{ChangedSetting, Decision, PlannedNode, PlannedTask, SettingKind, StoredPlan};

/// This is a saved plan as it is shown to people. No text in it holds a line break or a control character.
pub struct View {
    pub title: String,
    pub facts: Vec<String>,
    pub header: [&'static str; 6],
    pub rows: Vec<[String; 6]>,
    /// Each diff has a title. A line starts with `+`, `-`, `!` or a space.
    pub diffs: Vec<(String, Vec<String>)>,
    pub total: String,
}

/// With `only`, the view has the diff of that node alone.
pub fn view(
    plan: &StoredPlan,
    only: Option<&PlannedNode>,
    reveal: Reveal,
    diff_of: impl Fn(&PlannedNode) -> Result<Vec<ResourceDiff>>,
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
    let mut diffs = vec![
        ("guards".to_owned(), settings(true)),
        ("inputs".to_owned(), inputs.collect()),
        ("settings".to_owned(), settings(false)),
    ];
    for node in &nodes {
        diffs.push((name(node), diff_of(node)?.iter().flat_map(|diff| resource(diff, reveal)).collect()));
    }
    diffs.retain(|(_, lines)| !lines.is_empty());
    for (name, lines) in &mut diffs {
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
        facts: facts(plan).iter().map(|fact| one_line(fact)).collect(),
        header: ["Node", "Status", "Add", "Change", "Destroy", "Details"],
        rows: nodes.iter().map(|node| row(name(node), node).map(|cell| one_line(&cell))).collect(),
        diffs,
        total,
    })
}

fn total(nodes: &[&PlannedNode]) -> String {
    let counts @ Counts { add, change, destroy, .. } = nodes.iter().map(|node| node.counts()).sum();
    let upgraded = nodes.iter().flat_map(|node| upgrades(node)).count();
    let deferred = nodes.iter().filter(|node| node.outcome() == PlanOutcome::Deferred).count();
    let parts = std::iter::once(format!("{add} to add, {change} to change, {destroy} to destroy"))
        .chain(counts.rarer())
        .chain((upgraded > 0).then(|| format!("{upgraded} to upgrade")))
        .chain((deferred > 0).then(|| format!("and {deferred} deferred")));
    parts.collect::<Vec<_>>().join(", ") + "."
}

fn upgrades(node: &PlannedNode) -> impl Iterator<Item = &Upgrade> {
    node.previews().flat_map(|preview| &preview.upgrades)
}

fn facts(StoredPlan { details, execution_id, .. }: &StoredPlan) -> Vec<String> {
    let decided = |verb: &str, Decision { by, at, comment }: &Decision| {
        let comment =
            comment.as_ref().map(|text| format!(": {}", text.lines().collect::<Vec<_>>().join(" ")));
        format!("{verb} by {by} at {}{}", time(*at), comment.unwrap_or_default())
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
    let counts @ Counts { add, change, destroy, .. } = node.counts();
    // One that only says that it would run is a script's.
    let is_planned =
        |preview: &Preview| preview.outcome != PlanOutcome::Changes || preview.documents.is_some();
    let is_counted =
        node.previews().any(|preview| preview.outcome != PlanOutcome::Deferred && is_planned(preview));
    let [add, change, destroy] =
        [add, change, destroy].map(|count| if is_counted { count.to_string() } else { String::new() });
    let status = match node.outcome() {
        PlanOutcome::NoChanges => "no changes",
        PlanOutcome::Changes => "changes",
        PlanOutcome::Deferred => "deferred",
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

fn resource(diff: &ResourceDiff, reveal: Reveal) -> Vec<String> {
    let actions: Vec<&str> = diff.actions.iter().map(String::as_str).collect();
    let (sign, verb) = match actions[..] {
        ["create"] => ('+', "create".to_owned()),
        ["invoke"] => ('+', "invoke".to_owned()),
        ["delete"] => ('-', "destroy".to_owned()),
        ["create", "delete"] | ["delete", "create"] => ('!', "replace".to_owned()),
        _ => ('!', actions.join(", then ")),
    };
    let from = diff.from.as_ref().map(|from| format!(" from {from}")).unwrap_or_default();
    let why = match diff.reason.as_deref() {
        Some("replace_because_tainted") => ", as it is tainted",
        Some("replace_by_request") => ", as requested",
        _ => "",
    };
    if let [whole @ Difference { path, .. }] = &diff.attributes[..]
        && path.is_empty()
    {
        return attribute(sign, &Difference { path: diff.address.clone(), ..whole.clone() }, "", reveal);
    }
    let attributes = diff.attributes.iter().flat_map(|difference| {
        let forces = diff.forcing.iter().any(|name| difference.path.split(['.', '[']).next() == Some(name));
        let indented = Difference { path: format!("    {}", difference.path), ..difference.clone() };
        // What is destroyed or forgotten has no new values, and an id may be there only to name the object.
        if sign == '-'
            || actions == ["forget"]
            || (difference.path == "id" && difference.before == difference.after)
        {
            let sign = if sign == '-' { sign } else { ' ' };
            return vec![format!("{sign} {}: {}", indented.path, inline(&difference.before, reveal))];
        }
        attribute(
            if sign == '+' { sign } else { ' ' },
            &indented,
            if forces { " (forces replacement)" } else { "" },
            reveal,
        )
    });
    std::iter::once(format!("{sign} {} ({verb}{from}{why})", diff.address)).chain(attributes).collect()
}

fn attribute(
    sign: char,
    Difference { path, before, after }: &Difference,
    note: &str,
    reveal: Reveal,
) -> Vec<String> {
    if line_diff::suits(before, after, reveal) {
        let lines = line_diff::lines(before, after, reveal)
            .into_iter()
            .map(|line| format!("{}       {}", &line[..1], &line[1..]));
        return std::iter::once(format!("{sign} {path}:{note}")).chain(lines).collect();
    }
    let old = if sign == '+' { String::new() } else { format!("{} -> ", inline(before, reveal)) };
    vec![format!("{sign} {path}: {old}{}{note}", inline(after, reveal))]
}
