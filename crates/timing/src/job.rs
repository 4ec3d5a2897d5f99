//! A dispatch under way.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use wavetank_exec::{Fault, Grid, LANES};
use wavetank_machine::{Allotment, KernelResources};

use crate::counters::Counts;
use crate::cu::{Room, Uncore};
use crate::dispatcher::Share;
use crate::gpu::JobId;
use crate::sample::Sampler;
use crate::site::Sites;

/// Where the waves' private memory lies. Each slot of the GPU has its own.
#[derive(Clone, Copy)]
pub struct Scratch {
    start: u64,
    wave_bytes: u64,
    slots_in_cu: u64,
}

impl Scratch {
    pub fn of_wave(self, cu: usize, slot: usize) -> u64 {
        self.start + (cu as u64 * self.slots_in_cu + slot as u64) * self.wave_bytes
    }
}

pub struct Job {
    pub id: JobId,
    pub grid: Arc<Grid>,
    pub demand: Allotment,
    pub scratch: Scratch,
    /// When its queue reached it, and when its workgroups can first be handed out.
    pub start: u64,
    pub begin: u64,
    /// For each die that can hold its workgroups.
    pub shares: Vec<Share>,
    pub sampler: Option<Sampler>,
    /// Workgroups that hold room in a CU, and those that have left it.
    pub resident: u64,
    pub finished: u64,
    pub last_exit: u64,
    pub instructions: u64,
    pub sites: Sites,
    pub counts: Counts,
    /// A wave has waited for another workgroup, or for the host.
    pub has_waited: bool,
    pub fault: Option<Box<Fault>>,
    /// Nobody will hear of its end.
    pub is_abandoned: bool,
}

impl Job {
    /// `None` if no CU can hold one of its workgroups.
    pub fn new(id: JobId, grid: Arc<Grid>, start: u64, begin: u64, uncore: &mut Uncore) -> Option<Job> {
        let hardware = &uncore.hardware;
        let (machine, descriptor) = (&hardware.machine, grid.descriptor());
        let resources = KernelResources {
            workgroup_size: grid.workgroup_size(),
            vgprs: descriptor.vgprs(hardware.isa),
            sgprs: descriptor.sgprs(hardware.isa),
            lds_bytes: grid.dispatch().group_segment_size,
        };
        let mut demand = machine.demand(&resources);
        // As in the occupancy rule, what fits at all fits once, though its last granule is not whole.
        if machine.occupancy(&resources).workgroups_per_cu > 0 {
            let least = machine.supply(machine.compute_unit());
            (demand.vgprs, demand.lds) = (demand.vgprs.min(least.vgprs).max(1), demand.lds.min(least.lds));
        }
        let has_room = |cu: usize| Room::new(&hardware.cus[cu].supply, hardware.simds).shortage(&demand).is_none();
        let dies: Vec<usize> =
            (0..hardware.dies.len()).filter(|&die| hardware.dies[die].cus.clone().any(has_room)).collect();
        let share = |(turn, &die): (usize, &usize)| {
            Share::new(hardware, die, turn as u64, dies.len() as u64, grid.workgroups())
        };
        let shares: Vec<Share> = dies.iter().enumerate().map(share).collect();

        let wave_bytes = u64::from(grid.dispatch().private_segment_size.next_multiple_of(4)) * LANES as u64;
        let slots_in_cu = hardware.cus.iter().map(|cu| u64::from(cu.supply.waves)).max()?;
        let scratch_start = uncore.physical.scratch(wave_bytes * slots_in_cu * hardware.cus.len() as u64);
        (!shares.is_empty()).then(|| Job {
            id,
            grid,
            demand,
            scratch: Scratch { start: scratch_start, wave_bytes, slots_in_cu },
            start,
            begin,
            shares,
            sampler: None,
            resident: 0,
            finished: 0,
            last_exit: begin,
            instructions: 0,
            sites: Sites::default(),
            counts: Counts::new(uncore.memory.channels()),
            has_waited: false,
            fault: None,
            is_abandoned: false,
        })
    }

    pub fn is_over(&self) -> bool {
        self.resident == 0 && self.shares.iter().all(Share::is_handed_out)
    }
}

/// The jobs under way. Each keeps its place, which its waves know it by, until it is over.
#[derive(Default)]
pub struct Jobs(Vec<Option<Job>>);

impl Jobs {
    pub fn add(&mut self, job: Job) {
        match self.0.iter_mut().find(|place| place.is_none()) {
            Some(place) => *place = Some(job),
            None => self.0.push(Some(job)),
        }
    }

    pub fn take_one_that_is_over(&mut self) -> Option<Job> {
        let job = self.0.iter_mut().find_map(|place| place.take_if(|job| job.is_over()));
        while self.0.pop_if(|place| place.is_none()).is_some() {}
        job
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Job)> {
        self.0.iter().enumerate().filter_map(|(place, job)| Some((place, job.as_ref()?)))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut Job)> {
        self.0.iter_mut().enumerate().filter_map(|(place, job)| Some((place, job.as_mut()?)))
    }

    pub fn find(&self, id: JobId) -> Option<(usize, &Job)> {
        self.iter().find(|(_, job)| job.id == id)
    }
}

impl Index<usize> for Jobs {
    type Output = Job;

    fn index(&self, place: usize) -> &Job {
        self.0[place].as_ref().expect("a job outlives its waves")
    }
}

impl IndexMut<usize> for Jobs {
    fn index_mut(&mut self, place: usize) -> &mut Job {
        self.0[place].as_mut().expect("a job outlives its waves")
    }
}
