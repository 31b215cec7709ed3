//! `kedge doctor`.

use std::process::ExitCode;

use console::style;
use serde_json::json;

use crate::cli::connecting::check_is_at_home;
use crate::cli::output::{Output, print_line, printable};
use crate::home::{Finding, examine_machine};
use crate::model::{Diagnostic, Error, Result};

pub fn run(output: &Output) -> Result<ExitCode> {
    check_is_at_home("doctor")?;
    let findings = examine_machine();
    let mut checks = Vec::new();
    for (name, finding) in &findings {
        let (status, shown, (detail, fix)) = match finding {
            Finding::Fine(detail) => ("ok", console::Style::new().green(), (detail.clone(), None)),
            Finding::Warning(error) => ("warning", console::Style::new().yellow(), explain(error)),
            Finding::Broken(error) => ("broken", console::Style::new().red(), explain(error)),
        };
        if output.json {
            checks.push(json!({"name": name, "status": status, "detail": detail, "fix": fix}));
            continue;
        }
        print_line(&format!("{:<8} {name:<10} {}", shown.apply_to(status), printable(&detail)));
        if let Some(fix) = fix {
            print_line(&format!("{:20}{} {}", "", style("fix:").bold(), printable(&fix)));
        }
    }
    let is_broken = findings.iter().any(|(_, finding)| matches!(finding, Finding::Broken(_)));
    if output.json {
        output.object(json!({"ok": !is_broken, "checks": checks}));
    }
    Ok(if is_broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// What is wrong, and the fix.
fn explain(error: &Error) -> (String, Option<String>) {
    let placed = |problem: &Diagnostic| match problem.labels.first() {
        Some((span, _)) => format!("{span}: {}", problem.message),
        None => problem.message.clone(),
    };
    let problems: Vec<String> = error.diagnostics().iter().map(placed).collect();
    let fixes: Vec<String> = error.diagnostics().iter().flat_map(|problem| problem.help.clone()).collect();
    (problems.join("; "), (!fixes.is_empty()).then(|| fixes.join("; ")))
}
