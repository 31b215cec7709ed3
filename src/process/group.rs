//! The members of a process group.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// Linux keeps only this much of a program's name.
const NAME_LENGTH: usize = 15;

pub fn kill(leader: Pid) {
    kill_process_group(leader, Signal::KILL).ok();
}

pub fn kill_named(leader: Pid, name_start: &str) {
    let name_start = &name_start[..name_start.len().min(NAME_LENGTH)];
    for (member, _) in members(leader).into_iter().filter(|(_, name)| name.starts_with(name_start)) {
        kill_process(member, Signal::KILL).ok();
    }
}

/// Always false where there is no `/proc`.
pub fn works_under(leader: Pid, folder: &Path) -> bool {
    let is_there = |member: Pid| {
        fs::read_link(format!("/proc/{}/cwd", member.as_raw_pid())).is_ok_and(|cwd| cwd.starts_with(folder))
    };
    members(leader).into_iter().any(|(member, _)| is_there(member))
}

/// Each with the name of its program.
#[cfg(target_os = "linux")]
fn members(leader: Pid) -> Vec<(Pid, String)> {
    let member = |entry: fs::DirEntry| {
        // PID (NAME) STATE PARENT GROUP ...
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let ((pid, _), (start, rest)) = (stat.split_once(' ')?, stat.rsplit_once(") ")?);
        let in_group = rest.split(' ').nth(2)?.parse() == Ok(leader.as_raw_pid());
        Some((Pid::from_raw(pid.parse().ok()?)?, start.split_once('(')?.1.to_owned())).filter(|_| in_group)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(member).collect()
}

#[cfg(not(target_os = "linux"))]
fn members(leader: Pid) -> Vec<(Pid, String)> {
    let listing = std::process::Command::new("ps").args(["-Ac", "-o", "pid=,pgid=,comm="]).output();
    let member = |line: &str| {
        let mut words = line.split_whitespace();
        let pid = Pid::from_raw(words.next()?.parse().ok()?)?;
        let in_group = words.next()?.parse() == Ok(leader.as_raw_pid());
        Some((pid, words.next()?.to_owned())).filter(|_| in_group)
    };
    String::from_utf8_lossy(&listing.map(|listing| listing.stdout).unwrap_or_default())
        .lines()
        .filter_map(member)
        .collect()
}
