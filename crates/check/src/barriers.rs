//! Which waves of a workgroup meet at which barriers.
//!
//! Hardware counts arrivals, wherever they are, and leaves out waves that have ended. So nothing hangs there, but the
//! waves are not where the program takes them to be.

use wavetank_exec::{Status, Wave, lanes_of};

use crate::Kind;
use crate::code::SiteId;
use crate::findings::Step;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Oddity {
    /// This wave had ended when others left the barrier.
    Absent { barrier: SiteId, wave: u8 },
    /// Waves at two barriers let each other go.
    Apart([SiteId; 2]),
}

#[derive(Default)]
pub(crate) struct Barriers {
    waiting: Vec<SiteId>,
    /// Each barrier, in the order of first arrivals, with a bit for each wave that has reached it.
    visitors: Vec<(SiteId, u64)>,
    oddities: Vec<Oddity>,
}

impl Barriers {
    pub fn clear(&mut self) {
        self.waiting.clear();
        self.visitors.clear();
        self.oddities.clear();
    }

    pub fn arrive(&mut self, step: &Step) {
        self.waiting.push(step.id);
        match self.visitors.iter_mut().rev().find(|(barrier, _)| *barrier == step.id) {
            Some((_, waves)) => *waves |= 1 << step.wave,
            None => self.visitors.push((step.id, 1 << step.wave)),
        }
    }

    /// Says whether the waves have just left a barrier.
    pub fn have_left(&mut self, waves: &[Wave]) -> bool {
        let Some(&barrier) = self.waiting.first() else { return false };
        if waves.iter().any(|wave| wave.status() == Status::AtBarrier) {
            return false;
        }
        let absent = waves.iter().position(|wave| wave.status() == Status::Ended);
        let absent = absent.map(|wave| Oddity::Absent { barrier, wave: wave as u8 });
        let apart = self.waiting.drain(..).find(|&other| other != barrier).map(|other| Oddity::Apart([barrier, other]));
        for oddity in absent.into_iter().chain(apart) {
            if !self.oddities.contains(&oddity) {
                self.oddities.push(oddity);
            }
        }
        true
    }

    /// Waits for the workgroup's end, because only then is it known who never came. Kernels that keep half of their
    /// waves a barrier ahead on purpose meet at different barriers too, but all their waves pass through those.
    pub fn judge(&self, step: &mut Step) {
        let visitors = |barrier| self.visitors.iter().find(|it| it.0 == barrier).map_or(0, |it| it.1);
        let first = |barrier| lanes_of(visitors(barrier)).next().unwrap_or(0) as u8;
        for &oddity in &self.oddities {
            match oddity {
                Oddity::Apart([one, other]) if visitors(one) & visitors(other) == 0 => {
                    let other = ("the other barrier", step.at(other, first(other), None));
                    let message = || "has waves that wait at different barriers, which lets them all go on".to_owned();
                    step.findings.add(Kind::Barrier, step.at(one, first(one), None), Some(other), message);
                }
                Oddity::Apart(_) => {}
                Oddity::Absent { barrier, wave } => {
                    let missed = self.visitors.iter().find(|(_, waves)| waves >> wave & 1 == 0).map(|it| it.0);
                    let how = if missed.is_some() { "without reaching it" } else { "after reaching it fewer times" };
                    let barrier = missed.unwrap_or(barrier);
                    let waiter = lanes_of(visitors(barrier) & !(1 << wave)).next().unwrap_or(0) as u8;
                    let message = || format!("has a barrier that only some waves reach: wave {wave} ended {how}");
                    step.findings.add(Kind::Barrier, step.at(barrier, waiter, None), None, message);
                }
            }
        }
    }
}
