//! The loads that a wave has not yet waited for.
//!
//! Vector memory operations finish in order, and so do the LDS's. Scalar ones finish in any order, so only
//! `lgkmcnt(0)` covers them. A flat access counts where its lanes went.

use std::ops::Range;

use wavetank_isa::{Class, Encoding, Operand, Waits};

use crate::Kind;
use crate::code::SiteId;
use crate::findings::Step;
use crate::registers::{RegisterSet, first_shared, overlap};

/// More than the hardware's counters hold.
const MAX_LOADS: usize = 128;

/// Where an access went.
#[derive(Clone, Default)]
pub(crate) struct Route {
    pub is_global: bool,
    pub is_lds: bool,
    /// The dwords of LDS that it wrote, if that is where it loaded to.
    pub into_lds: Range<u64>,
}

struct Load {
    site: SiteId,
    registers: Range<u16>,
    lanes: u64,
    into_lds: Range<u64>,
    /// Its places among the vector and the LDS operations, from one.
    vector: u64,
    lds: u64,
    is_scalar: bool,
}

#[derive(Default)]
pub(crate) struct Counters {
    loads: Vec<Load>,
    awaited: RegisterSet,
    vector: u64,
    lds: u64,
}

impl Counters {
    pub fn issue(&mut self, step: &Step, route: Route) {
        let (class, instruction) = (step.site.class, &step.site.instruction);
        let is_flat = instruction.encoding == Encoding::Flat;
        let is_lds = class == Class::Lds || is_flat && route.is_lds;
        let is_vector = class == Class::VectorMemory && (route.is_global || !is_lds);
        (self.vector, self.lds) = (self.vector + u64::from(is_vector), self.lds + u64::from(is_lds));
        if instruction.dst == Operand::None && route.into_lds.is_empty() {
            return;
        }
        if self.loads.len() >= MAX_LOADS {
            self.wait(Waits::NONE, drop);
            self.loads.drain(..self.loads.len().saturating_sub(MAX_LOADS - 1));
        }
        let is_scalar = class == Class::ScalarMemory;
        self.awaited.insert(instruction.dst.registers());
        self.loads.push(Load {
            site: step.id,
            registers: instruction.dst.registers(),
            lanes: if is_scalar { u64::MAX } else { step.exec },
            into_lds: route.into_lds,
            vector: if is_vector { self.vector } else { 0 },
            lds: if is_lds { self.lds } else { 0 },
            is_scalar,
        });
    }

    /// `landed` hears of the dwords of LDS that loads have now written.
    pub fn wait(&mut self, Waits([vector, _, lgkm]): Waits, mut landed: impl FnMut(Range<u64>)) {
        let (vector, lds) = (self.vector.saturating_sub(vector.into()), self.lds.saturating_sub(lgkm.into()));
        self.awaited = RegisterSet::default();
        self.loads.retain(|load| {
            let is_in_flight = load.vector > vector || load.lds > lds || load.is_scalar && lgkm > 0;
            match is_in_flight {
                true => self.awaited.insert(load.registers.clone()),
                false if !load.into_lds.is_empty() => landed(load.into_lds.clone()),
                false => {}
            }
            is_in_flight
        });
    }

    #[inline]
    pub fn check(&mut self, step: &mut Step) {
        if !self.loads.is_empty() && self.awaited.meets(&step.site.touched) {
            self.check_each(step);
        }
    }

    /// A load is blamed once, since its later uses would add nothing.
    fn check_each(&mut self, step: &mut Step) {
        self.wait(Waits::NONE, drop);
        let (class, instruction) = (step.site.class, &step.site.instruction);
        let lanes = if instruction.obeys_exec() { step.exec } else { u64::MAX };
        self.loads.retain(|load| {
            let clashes = |operand: &Operand| overlap(&operand.registers(), &load.registers);
            let follows_in_order = match instruction.encoding {
                Encoding::Flat => !load.is_scalar,
                _ => class == Class::VectorMemory && load.vector > 0 || class == Class::Lds && load.lds > 0,
            };
            let read = instruction.reads().find(clashes).map(|operand| ("read", operand));
            let overwritten = || instruction.writes().find(clashes).filter(|_| !follows_in_order);
            let clash = read.or_else(|| Some(("overwrote", overwritten()?))).filter(|_| lanes & load.lanes != 0);
            let Some((verb, operand)) = clash else { return true };
            let lane = Some((lanes & load.lanes).trailing_zeros() as u8);
            let other = ("the load", step.at(load.site, step.wave, lane));
            step.findings.add(Kind::Waitcnt, step.here(lane), Some(other), || {
                let (register, wait) =
                    (first_shared(&operand.registers(), &load.registers), wait_for(self.vector, self.lds, load));
                format!("{verb} {register} before its load was sure to have finished; that takes `s_waitcnt {wait}`")
            });
            false
        });
    }

    /// A load into the LDS that is still in flight, and what `find` finds among its dwords.
    pub fn writer_of<T>(&self, find: impl Fn(&Range<u64>) -> Option<T>) -> Option<(SiteId, T)> {
        let mut loads = self.loads.iter().filter(|load| !load.into_lds.is_empty());
        loads.find_map(|load| Some((load.site, find(&load.into_lds)?)))
    }
}

/// The weakest wait that covers a load, after so many operations of each kind.
fn wait_for(vector: u64, lds: u64, load: &Load) -> String {
    match (load.vector, load.lds) {
        (0, 0) => "lgkmcnt(0)".into(),
        (0, place) => format!("lgkmcnt({})", lds - place),
        (place, 0) => format!("vmcnt({})", vector - place),
        _ => "vmcnt(0) lgkmcnt(0)".into(),
    }
}
