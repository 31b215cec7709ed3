//! What a checker has found, and what follows from that.

use super::launch::Launcher;
use crate::model::{Error, Level, Result, Secrets, counted};

pub struct Report {
    pub findings: Vec<Finding>,
    /// Whether the checker's own settings let the findings pass.
    pub is_tolerated: bool,
}

pub struct Finding {
    pub rule: String,
    /// Empty for a finding about the whole.
    pub file: String,
    /// Zero for a finding about the whole file.
    pub line: u64,
    pub message: String,
}

impl Report {
    pub fn verdict(self, launcher: &Launcher, secrets: &Secrets) -> Result<()> {
        let (name, host) = (launcher.name(), launcher.run.host);
        let lines: Vec<String> = self.findings.iter().map(|finding| finding.line(secrets)).collect();
        if lines.is_empty() {
            host.log(Level::Info, &format!("{name} found nothing"));
        } else if self.is_tolerated || launcher.settings.soft_fail {
            lines.iter().for_each(|line| host.log(Level::Warning, &format!("{name}: {line}")));
        } else {
            let property = launcher.settings.checker.property();
            return Err(Error::new(format!("{name} found {}", counted(lines.len(), "problem")))
                .detail(lines.join("\n"))
                .help(format!("correct the module or its variables, or change `{property}`")));
        }
        Ok(())
    }
}

impl Finding {
    fn line(&self, secrets: &Secrets) -> String {
        let place = match (self.file.as_str(), self.line) {
            ("", _) => String::new(),
            (file, 0) => format!("{file}: "),
            (file, line) => format!("{file}:{line}: "),
        };
        // Redacted first: a secret of several lines is no longer found once they are joined.
        let message = secrets.redact(&self.message);
        format!("{place}{}: {}", self.rule, message.lines().collect::<Vec<_>>().join(" "))
    }
}
