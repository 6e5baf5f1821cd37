//! Plans keep every distance, in few slots.

use rootward_core::tree::{Branch, Merge, Plan, Prune};

use crate::assert_close;
use crate::cases::{Dice, OwnedTree};

/// Carries the depth that its observations imply for the top of each branch.
struct Depths<I> {
    observations: I,
    slots: [Option<f64>; 128],
}

impl<I: Iterator<Item = f64>> Prune<f64> for Depths<I> {
    type Message = f64;

    fn observation(&mut self, branch: Branch<f64>) -> Option<f64> {
        assert_close(branch.start + branch.length, self.observations.next()?, 1e-6, "an observation's depth");
        Some(branch.start)
    }

    fn subtree(&mut self, slot: usize, branch: Branch<f64>) -> Option<f64> {
        assert_close(branch.start + branch.length, self.slots[slot].take()?, 1e-6, "a merge's depth");
        Some(branch.start)
    }

    fn merge(&mut self, left: f64, _: f64, slot: usize) -> Option<()> {
        self.slots[slot].replace(left).is_none().then_some(())
    }
}

/// Returns the number of slots.
fn check(tree: &OwnedTree, observed: &[u32], window: usize) -> usize {
    let depths = tree.depths();
    let plan = tree.plan(observed, window);
    let observations = plan.order.iter().map(|&index| depths[observed[index as usize] as usize]);
    let mut pruner = Depths { observations, slots: [None; 128] };
    assert_eq!(
        Plan { merges: &plan.merges, times: &plan.times, stem: plan.stem }.prune(&mut pruner),
        Some(0.0)
    );
    let mut order = plan.order.clone();
    order.sort_unstable();
    assert!(order.into_iter().eq(0..observed.len() as u32));
    Merge::slots(&plan.merges)
}

#[test]
fn random_trees_keep_their_distances() {
    for seed in 0..200 {
        let mut dice = Dice::new(seed);
        let tree = dice.tree(500);
        let observed: Vec<u32> =
            (0..=dice.0.index(400)).map(|_| dice.0.index(tree.parents.len() as u32)).collect();
        assert!(check(&tree, &observed, 1) <= observed.len().ilog2() as usize);
        check(&tree, &observed, 64);
    }
}

#[test]
fn ladders_stars_and_balanced_trees_need_few_slots() {
    const NODES: u32 = 1 << 17;
    for parent in [|node| node - 1, |_| 0, |node| (node - 1) / 2] as [fn(u32) -> u32; 3] {
        let tree = OwnedTree {
            parents: (0..NODES).map(|node| parent(node.max(1))).collect(),
            lengths: vec![1.0; NODES as usize],
        };
        let observed: Vec<u32> = (0..NODES).collect();
        assert!(check(&tree, &observed, 1) <= 17);
        assert!(check(&tree, &observed, 64) <= 50);
    }
}
