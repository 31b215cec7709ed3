//! Prints a saved plan.

use console::style;

use super::Format;
use super::listing::table;
use super::output::{Output, coloured, print_line, printable};
use crate::client::calls::plans::{PlanForm, ShownPlan};
use crate::manager::PlanStatus;
use crate::text::markdown;
use crate::text::plan::{HEADER, LOSSES, View};

pub fn print(ShownPlan { id, status, form, .. }: &ShownPlan, output: &Output) {
    match form {
        PlanForm::Json(row) => output.row(row),
        PlanForm::Text { view, requires_approval, needs_force } => {
            print_view(view, output);
            let step = next_step(id, *status, *requires_approval, *needs_force);
            step.filter(|_| output.format != Some(Format::Markdown)).iter().for_each(|step| output.say(step));
        }
    }
}

pub fn print_view(view: &View, output: &Output) {
    print_line(&if output.format == Some(Format::Markdown) { markdown::render(view) } else { text(view) });
}

fn text(View { title, losses, facts, rows, diffs, total }: &View) -> String {
    let mut parts = vec![style(printable(title)).bold().to_string()];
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
        parts.push(table(Some(HEADER.map(str::to_uppercase).into()), rows));
    }
    for diff in diffs {
        let lines = diff.lines.iter().map(|line| format!("\n  {}", coloured(&printable(line))));
        parts.push(format!("{}:{}", style(printable(&diff.title())).bold(), lines.collect::<String>()));
    }
    parts.push(total.clone());
    parts.join("\n\n")
}

fn next_step(id: &str, status: PlanStatus, requires_approval: bool, needs_force: bool) -> Option<String> {
    let force = if needs_force { " --force" } else { "" };
    match status {
        PlanStatus::Pending if requires_approval => Some(format!("To approve it: kedge plans approve {id}")),
        PlanStatus::Pending | PlanStatus::Approved => {
            Some(format!("To apply it: kedge plans apply {id}{force}"))
        }
        _ => None,
    }
}
