//! Keeps a worker within its capacity, and one operation at a time in each instance's folder.
//!
//! The server sees to the latter too, except for an attempt that it has given up and that is still at work here.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::model::{Request, locked};

pub struct Slots {
    capacity: usize,
    /// The instance of each that is running.
    taken: Mutex<Vec<String>>,
    freed: Condvar,
}

pub struct Slot<'a> {
    slots: &'a Slots,
    instance: String,
}

impl Slots {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, taken: Mutex::default(), freed: Condvar::new() }
    }

    pub fn wait_for(&self, request: &Request) -> Slot<'_> {
        let instance = format!("{}/{}", request.deployment.0, request.instance_id);
        let is_busy = |taken: &mut Vec<String>| taken.len() >= self.capacity || taken.contains(&instance);
        self.freed
            .wait_while(locked(&self.taken), is_busy)
            .unwrap_or_else(PoisonError::into_inner)
            .push(instance.clone());
        Slot { slots: self, instance }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        locked(&self.slots.taken).retain(|instance| *instance != self.instance);
        self.slots.freed.notify_all();
    }
}
