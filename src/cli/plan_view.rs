//! Prints a saved plan.

use console::style;

use super::listing::table;
use super::output::{Output, coloured, print_line, printable};
use super::{Format, plan_markdown};
use crate::api::plans::Plan;
use crate::manager::Manager;
use crate::manager::{PlanStatus, PlannedNode, StoredPlan};
use crate::model::Result;
use crate::text::plan::{LOSSES, View};

/// With `only`, the diff of that node alone.
pub fn print(
    manager: &Manager,
    plan: &StoredPlan,
    only: Option<&PlannedNode>,
    output: &Output,
) -> Result<()> {
    if output.json {
        output.object(Plan::new(plan, output.reveal));
    } else if output.format == Some(Format::Markdown) {
        print_line(&plan_markdown::render(&manager.plans().view(plan, only, output.reveal)?));
    } else {
        print_line(&text(manager.plans().view(plan, only, output.reveal)?));
        next_step(plan, manager.deployments().get(&plan.deployment_id)?.details.require_approval)
            .iter()
            .for_each(|step| output.say(step));
    }
    Ok(())
}

/// Prints only what the plan would change, for one that cannot be applied.
pub fn print_diffs(manager: &Manager, plan: &StoredPlan, output: &Output) -> Result<()> {
    let title = format!("What an apply of {} would change", plan.deployment_id);
    let view = View {
        title,
        facts: Vec::new(),
        rows: Vec::new(),
        ..manager.plans().view(plan, None, output.reveal)?
    };
    print_line(&if output.format == Some(Format::Markdown) {
        plan_markdown::render(&view)
    } else {
        text(view)
    });
    Ok(())
}

fn text(View { title, losses, facts, header, rows, diffs, total }: View) -> String {
    let mut parts = vec![style(printable(&title)).bold().to_string()];
    if !losses.is_empty() {
        let lines: String =
            losses.iter().map(|loss| format!("\n  {}", style(printable(loss)).red())).collect();
        parts.push(format!("{}:{lines}", style(LOSSES).bold()));
    }
    parts.extend(
        (!facts.is_empty()).then(|| facts.iter().map(|fact| printable(fact)).collect::<Vec<_>>().join("\n")),
    );
    if !rows.is_empty() {
        let rows = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect());
        parts.push(table(Some(header.map(str::to_uppercase).into()), rows));
    }
    for diff in diffs {
        let lines = diff.lines.iter().map(|line| format!("\n  {}", coloured(&printable(line))));
        parts.push(format!("{}:{}", style(printable(&diff.title())).bold(), lines.collect::<String>()));
    }
    parts.push(total);
    parts.join("\n\n")
}

fn next_step(StoredPlan { id, status, .. }: &StoredPlan, requires_approval: bool) -> Option<String> {
    match status {
        PlanStatus::Pending if requires_approval => Some(format!("To approve it: kedge plans approve {id}")),
        PlanStatus::Pending | PlanStatus::Approved => Some(format!("To apply it: kedge plans apply {id}")),
        _ => None,
    }
}
