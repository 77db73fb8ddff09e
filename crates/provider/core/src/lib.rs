//! What a running cluster asks of its provider. Every call can be repeated, and makes nothing twice.

mod balancers;
mod disks;
mod error;
mod machines;

use std::sync::Arc;

pub use balancers::{Balancer, Balancers, Entrance};
pub use disks::{Disk, DiskOrder, Disks};
pub use error::{CloudError, Refusal, fact_of, refusal_of, unless};
pub use machines::{INTERRUPTIBLE, Instance, MachineOrder, Machines};

#[derive(Clone)]
pub struct Provider {
    pub machines: Arc<dyn Machines>,
    pub balancers: Option<Arc<dyn Balancers>>,
    pub disks: Option<Arc<dyn Disks>>,
}
