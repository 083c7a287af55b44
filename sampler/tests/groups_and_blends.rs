//! Batches of one group and blends of sets, against plain models of both.
#![allow(missing_docs)]

use sampler::{Batches, Cursor, LastBatch, Plan, Rng, Sample, Sampler};

const SEED: u64 = 5;

fn batches_from(plan: &Plan, mut cursor: Cursor) -> Vec<Vec<Sample>> {
    let mut batches = Vec::new();
    while let Some(step) = plan.step(cursor).unwrap() {
        batches.push(step.samples);
        cursor = step.next;
    }
    batches
}

fn plan(sampler: &Sampler, groups: &[u16], batch_size: usize, policy: LastBatch) -> Plan {
    let batches = Batches::of_groups(sampler.clone(), groups.to_vec(), batch_size, policy).unwrap();
    Plan::from_batches(batches).last_batch(policy).seed(SEED)
}

fn drawn_groups(len: usize, rng: &mut Rng) -> Vec<u16> {
    (0..len).map(|_| rng.below(4).min(rng.below(4)) as u16).collect()
}

fn real_indices(batch: &[Sample]) -> Vec<usize> {
    batch.iter().filter(|sample| !sample.filler).map(|sample| sample.index).collect()
}

/// Keeps all that waits, from epoch to epoch.
fn check_against_model(sampler: &Sampler, groups: &[u16], batch_size: usize, policy: LastBatch) {
    let mut waiting = vec![Vec::new(); 4];
    for epoch in 0..6 {
        let mut wanted = Vec::new();
        for index in sampler.order(SEED, epoch).unwrap().iter() {
            let own = &mut waiting[usize::from(groups[index])];
            own.push(index);
            if own.len() == batch_size {
                wanted.push(std::mem::take(own));
            }
        }
        if policy != LastBatch::Rollover {
            let rests = std::mem::replace(&mut waiting, vec![Vec::new(); 4]);
            wanted.extend(rests.into_iter().filter(|rest| !rest.is_empty() && policy != LastBatch::Discard));
        }
        let plan = plan(sampler, groups, batch_size, policy);
        let got = batches_from(&plan, plan.start(epoch));
        assert_eq!(Vec::from_iter(got.iter().map(|batch| real_indices(batch))), wanted, "{policy:?} {epoch}");
        for batch in got {
            assert!(batch.iter().all(|sample| [sample.group, groups[sample.index]] == [batch[0].group; 2]));
            assert!(batch.len() == batch_size || policy == LastBatch::Keep);
        }
    }
}

#[test]
fn each_policy_treats_the_rest_of_each_group_as_the_model_does() {
    let mut rng = Rng::new(0);
    for policy in [LastBatch::Keep, LastBatch::Discard, LastBatch::Rollover, LastBatch::Pad, LastBatch::Wrap] {
        for len in 0..40 {
            check_against_model(&Sampler::random(len), &drawn_groups(len, &mut rng), 1 + rng.below(6), policy);
        }
        let one_is_rare = Vec::from_iter((0..9000).map(|index| u16::from(index % 3000 == 0)));
        check_against_model(&Sampler::random(9000), &one_is_rare, 2, policy);
    }
    let blend = Sampler::blend([7, 30].map(Sampler::random).into(), &[1.0, 1.0]).unwrap().shuffled();
    check_against_model(&blend, &drawn_groups(37, &mut rng), 3, LastBatch::Keep);
    assert!(Batches::of_groups(blend, vec![0; 37], 3, LastBatch::Rollover).is_err());
}

#[test]
fn a_state_after_any_step_goes_on_with_any_number_of_ranks() {
    let mut rng = Rng::new(1);
    for len in 1..30 {
        let groups = drawn_groups(len, &mut rng);
        let on = |rank, ranks| plan(&Sampler::random(len), &groups, 3, LastBatch::Keep).rank(rank, ranks).unwrap();
        let alone = batches_from(&on(0, 1), Cursor::default());
        for (done, ranks) in (0..alone.len()).flat_map(|done| (1..5).map(move |ranks| (done, ranks))) {
            let state = on(0, 1).state(Cursor { epoch: 0, position: done as i64 }, "set");
            let resumed = |rank| {
                let mut plan = on(rank, ranks).seed(99);
                let cursor = plan.resume(&state, "set").unwrap();
                batches_from(&plan, cursor)
            };
            let shares = Vec::from_iter((0..ranks).map(resumed));
            assert!(shares.iter().all(|share| share.len() == shares[0].len()));
            let in_turn = (0..shares[0].len()).flat_map(|step| shares.iter().map(move |share| share[step].clone()));
            assert_eq!(Vec::from_iter(in_turn.filter(|batch| !batch[0].filler)), alone[done..]);
        }
    }
}

#[test]
fn a_blend_has_its_shares_and_wears_each_set_evenly() {
    for ring in [Sampler::sequential, Sampler::random] {
        let blend = Sampler::blend([7, 393].map(ring).into(), &[1.0, 3.0]).unwrap();
        let mut visits = [0; 400];
        for epoch in 0..9 {
            let order = Vec::from_iter(blend.order(SEED, epoch).unwrap().iter());
            assert_eq!((order.len(), order.iter().filter(|&&index| index < 7).count()), (400, 100));
            assert!(order.chunks(4).all(|turns| turns.iter().filter(|&&index| index < 7).count() == 1));
            order.into_iter().for_each(|index| visits[index] += 1);
            for set in [&visits[..7], &visits[7..]] {
                assert!(set.iter().max().unwrap() - set.iter().min().unwrap() <= 1, "{epoch}");
            }
        }
    }
    for weights in [&[1.0][..], &[1.0, 0.0], &[99.0, 1.0], &[1.0, f64::NAN], &[1.0, f64::INFINITY]] {
        assert!(
            Sampler::blend([3, 4].map(Sampler::random).into(), weights).unwrap_err().to_string().contains("weights")
        );
    }
}
