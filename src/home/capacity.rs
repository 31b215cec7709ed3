//! How many operations this machine can run at once.

use std::num::NonZeroUsize;

/// An engine and the AWS provider together, with some to spare.
const BYTES_EACH: u64 = 1_500_000_000;
/// It fits in 8 GB, and so also where the memory is not known.
const USUAL_LEAST: usize = 4;

pub fn default_parallelism() -> usize {
    parallelism_for(std::thread::available_parallelism().map_or(1, NonZeroUsize::get), memory())
}

/// An engine mostly waits for a cloud, so there can be more of them than cores.
fn parallelism_for(cores: usize, memory: Option<u64>) -> usize {
    let fitting =
        memory.map_or(USUAL_LEAST, |bytes| usize::try_from(bytes / BYTES_EACH).unwrap_or(usize::MAX));
    (cores * 2).clamp(USUAL_LEAST, 10).min(fitting).max(1)
}

/// The machine's, or the limit of a container or service if that is less.
#[cfg(target_os = "linux")]
fn memory() -> Option<u64> {
    use std::fs::read_to_string;
    use std::path::Path;

    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = Path::new(groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default());
    let limit = |group| read_to_string(Path::new("/sys/fs/cgroup").join(group).join("memory.max")).ok();
    let machine = rustix::system::sysinfo();
    let total = u128::from(machine.totalram) * u128::from(machine.mem_unit);
    own.ancestors().filter_map(|group| limit(group)?.trim().parse().ok()).chain(total.try_into().ok()).min()
}

#[cfg(not(target_os = "linux"))]
fn memory() -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_fits_the_memory() {
        let with = |cores, gibibytes: u64| parallelism_for(cores, Some(gibibytes << 30));
        assert_eq!([with(16, 1), with(16, 4), with(16, 8), with(16, 64), with(1, 64)], [1, 2, 5, 10, 4]);
        assert_eq!(parallelism_for(16, None), 4);
    }
}
