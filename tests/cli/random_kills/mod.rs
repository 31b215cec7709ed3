//! Kills kedge, the engine or both at seeded random moments. Every round must end with each resource
//! that exists either in the state or named, and with a run that can be finished or rolled back.
//!
//! `KEDGE_KILL_ROUNDS` and `KEDGE_KILL_SEED` give more rounds, or other ones.

mod life;
mod table;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use life::{Backend, KINDS, Life};
use table::Table;

const THREADS: usize = 2;
/// Any two in a row have both engines, and the first two have both backends.
const SETUPS: [(&str, Backend); 4] = [
    ("terraform", Backend::Kedge),
    ("tofu", Backend::Http),
    ("terraform", Backend::Http),
    ("tofu", Backend::Kedge),
];

#[test]
fn no_kill_loses_a_resource_or_leaves_a_run_that_cannot_be_finished() {
    let setting =
        |name: &str, default: usize| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let (seed, rounds) = (setting("KEDGE_KILL_SEED", 1), setting("KEDGE_KILL_ROUNDS", 24));
    let (next, table, failed) = (AtomicUsize::new(0), Mutex::new(Table::default()), Mutex::new(Vec::new()));
    let work = || {
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let Some(left @ 1..) = rounds.checked_sub(number * KINDS.len()) else { return };
            let (engine, backend) = SETUPS[number % SETUPS.len()];
            let play = || {
                let mut life = Life::new(engine, backend, seed, number);
                for kind in KINDS.into_iter().take(left) {
                    let tally = life.play(kind);
                    table.lock().unwrap().add(engine, kind, backend, tally);
                }
            };
            // One failure must not cost a long run all its other rounds.
            if std::panic::catch_unwind(play).is_err() {
                failed.lock().unwrap().push(number);
            }
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));

    let (table, failed) = (table.into_inner().unwrap(), failed.into_inner().unwrap());
    println!("\n{table}");
    assert!(failed.is_empty(), "with seed {seed}, a round failed in each of these deployments: {failed:?}");
    assert_eq!((table.total().rounds, table.total().lost), (rounds, 0));
    assert!(table.total().interrupted > 0, "no kill landed");
}
