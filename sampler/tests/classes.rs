//! Batches of P classes with K samples each.

use std::collections::{BTreeMap, BTreeSet};

use sampler::{Classes, Plan, Rng};

fn plan(labels: &[usize], batch_size: usize, per_class: usize) -> Plan {
    let classes = Classes::new(labels.len(), |index| Some(labels[index])).unwrap();
    Plan::from_batches(classes.batches(batch_size, per_class).unwrap())
}

fn epoch(plan: &Plan, epoch: u64) -> Vec<Vec<usize>> {
    let (mut cursor, mut batches) = (plan.start(epoch), Vec::new());
    while let Some(step) = plan.step(cursor).unwrap() {
        batches.push(step.samples.iter().filter(|sample| !sample.filler).map(|sample| sample.index).collect());
        cursor = step.next;
    }
    batches
}

fn labels_of(sizes: &[usize], rng: &mut Rng) -> Vec<usize> {
    let mut labels: Vec<_> = sizes.iter().enumerate().flat_map(|(class, &size)| vec![class; size]).collect();
    rng.shuffle(&mut labels);
    labels
}

#[test]
fn each_batch_has_different_classes_and_an_epoch_leaves_out_only_what_fills_no_batch() {
    let mut rng = Rng::new(1);
    for round in 0..300 {
        let (columns, per_class, largest) = (1 + rng.below(6), 1 + rng.below(4), [4, 30, 700][round % 3]);
        let sizes: Vec<_> = (0..columns + rng.below(12)).map(|_| 1 + rng.below(largest)).collect();
        let labels = labels_of(&sizes, &mut rng);
        let batches = epoch(&plan(&labels, columns * per_class, per_class).seed(round as u64), 0);
        let mut taken = BTreeMap::<usize, Vec<usize>>::new();
        for batch in &batches {
            let classes: BTreeSet<_> = batch.iter().map(|&index| labels[index]).collect();
            assert_eq!((batch.len(), classes.len()), (columns * per_class, columns), "{sizes:?}");
            for group in batch.chunks(per_class) {
                let class = labels[group[0]];
                assert!(group.iter().all(|&index| labels[index] == class));
                assert_eq!(BTreeSet::from_iter(group).len(), per_class.min(sizes[class]));
                taken.entry(class).or_default().extend(group);
            }
        }
        for (class, indices) in &taken {
            assert_eq!(BTreeSet::from_iter(indices).len(), indices.len().min(sizes[*class]), "no early repeat");
        }
        let usable: usize = sizes.iter().map(|size| size.div_ceil(per_class).min(batches.len() + 1)).sum();
        assert!(usable < (batches.len() + 1) * columns, "another batch was possible of {sizes:?}");
    }
}

#[test]
fn a_class_meets_others_in_each_of_its_batches_and_epochs() {
    let labels = labels_of(&[16; 200], &mut Rng::new(2));
    let plan = plan(&labels, 16, 4);
    let partners = |number| -> BTreeSet<usize> {
        let batches = epoch(&plan, number).into_iter().filter(|batch| batch.iter().any(|&index| labels[index] == 0));
        batches.flatten().map(|index| labels[index]).collect()
    };
    assert!(partners(0).len() > 9, "{:?}", partners(0));
    assert!(partners(0).intersection(&partners(1)).count() < 5);
}

#[test]
fn ranks_share_the_batches_and_a_state_holds_only_for_the_same_labels() {
    let mut labels = labels_of(&[9; 31], &mut Rng::new(3));
    let whole = epoch(&plan(&labels, 6, 3).seed(4), 2);
    let ranks = [0, 1].map(|rank| epoch(&plan(&labels, 6, 3).seed(4).rank(rank, 2).unwrap(), 2));
    assert_eq!(ranks[0].len(), ranks[1].len());
    let dealt: BTreeSet<_> = ranks.concat().into_iter().filter(|batch| !batch.is_empty()).collect();
    assert_eq!(dealt, BTreeSet::from_iter(whole.clone()));

    let first = plan(&labels, 6, 3).seed(4);
    let state = first.state(first.step(first.start(2)).unwrap().unwrap().next, "faces");
    let mut resumed = plan(&labels, 6, 3);
    let cursor = resumed.resume(&state, "faces").unwrap();
    let step = resumed.step(cursor).unwrap().unwrap();
    assert_eq!(Vec::from_iter(step.samples.iter().map(|sample| sample.index)), whole[1]);
    labels.rotate_left(1);
    assert!(plan(&labels, 6, 3).resume(&state, "faces").is_err());
}

#[test]
fn sizes_that_cannot_be_met_are_refused() {
    let classes = Classes::new(9, |index| (index > 2).then_some(index / 3)).unwrap();
    assert_eq!(Vec::from_iter(classes.sizes()), [3, 3]);
    let refusal = |batch_size, per_class| classes.batches(batch_size, per_class).unwrap_err().to_string();
    assert!(refusal(6, 2).contains("needs 3 classes, but there are 2"));
    assert!(refusal(5, 2).contains("multiple of per_class") && refusal(4, 0).contains("multiple of per_class"));
}
