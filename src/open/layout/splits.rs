//! Works out the splits, one after another, that divide a tab into its panes.

use crate::model::Pane;
use crate::terminal::Split;

/// A pane, and for all but the first, which earlier one it is split from and how.
pub type Step = (Pane, Option<(usize, Split)>);

pub fn steps(mut panes: Vec<Pane>) -> Vec<Step> {
    // Each part of the tab must begin with its top left pane, which has all of that part at first.
    begin_at_top_left(&mut panes);
    let mut steps = Vec::from_iter(panes.first().map(|first| (first.clone(), None)));
    divide(panes, 0, false, &mut steps);
    steps
}

fn begin_at_top_left(panes: &mut [Pane]) {
    let corner =
        (0..panes.len()).min_by_key(|&at| (panes[at].area.start[1], panes[at].area.start[0]));
    corner
        .into_iter()
        .for_each(|at| panes[..=at].rotate_right(1));
}

fn divide(mut panes: Vec<Pane>, first: usize, is_below: bool, steps: &mut Vec<Step>) {
    let count = panes.len();
    if count < 2 {
        return;
    }
    let (split, rest) = match cut(&panes) {
        Some((axis, at, percent)) => {
            let mut rest = Vec::from_iter(panes.extract_if(.., |pane| pane.area.start[axis] >= at));
            begin_at_top_left(&mut rest);
            (
                Split {
                    is_below: axis == 1,
                    percent,
                },
                rest,
            )
        }
        // Their areas are not known, or make no sense: halves, across and down in turn.
        None => (
            Split {
                is_below,
                percent: 50,
            },
            panes.split_off(count / 2),
        ),
    };
    let second = steps.len();
    steps.push((rest[0].clone(), Some((first, split))));
    divide(panes, first, !split.is_below, steps);
    divide(rest, second, !split.is_below, steps);
}

/// A line that crosses no pane: its axis, its position, and the share that lies beyond it. A grid
/// has two, of which only one keeps the panes in their order.
fn cut(panes: &[Pane]) -> Option<(usize, u16, u16)> {
    let cuts = (0..2).filter_map(|axis| {
        let starts = panes.iter().map(|pane| pane.area.start[axis]);
        let (start, end) = (
            panes[0].area.start[axis],
            panes.iter().map(|pane| pane.area.end(axis)).max()?,
        );
        let is_clear = |&at: &u16| {
            let crosses = |pane: &Pane| pane.area.start[axis] < at && at < pane.area.end(axis);
            start < at && at < end && !panes.iter().any(crosses)
        };
        let at = starts.filter(is_clear).min()?;
        let percent = 100.0 * f64::from(end - at) / f64::from(end - start);
        Some((axis, at, (percent.round() as u16).clamp(1, 99)))
    });
    cuts.min_by_key(|&(axis, at, _)| !panes.is_sorted_by_key(|pane| pane.area.start[axis] >= at))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::Area;

    fn pane((id, area): (usize, Area)) -> Pane {
        let id = id.to_string();
        Pane {
            id,
            area,
            ..Pane::default()
        }
    }

    fn apply(areas: &mut Vec<Area>, of: usize, split: Split) {
        let (axis, mut new) = (usize::from(split.is_below), areas[of]);
        new.size[axis] = (u32::from(new.size[axis]) * u32::from(split.percent) / 100) as u16;
        areas[of].size[axis] -= new.size[axis];
        new.start[axis] = areas[of].end(axis);
        areas.push(new);
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn any_layout_made_by_splits_is_made_again(splits in prop::collection::vec((0..9usize, any::<bool>(), 30..70u16), 0..7)) {
            let whole = Area { start: [0, 0], size: [50_000, 50_000] };
            let (mut areas, mut again) = (vec![whole], vec![whole]);
            for (of, is_below, percent) in splits {
                let of = of % areas.len();
                apply(&mut areas, of, Split { is_below, percent });
            }
            let steps = steps(areas.into_iter().enumerate().map(pane).collect());
            steps.iter().filter_map(|step| step.1).for_each(|(of, split)| apply(&mut again, of, split));
            for ((pane, _), made) in steps.iter().zip(again) {
                for axis in 0..2 {
                    prop_assert!(pane.area.start[axis].abs_diff(made.start[axis]) < 1000);
                    prop_assert!(pane.area.end(axis).abs_diff(made.end(axis)) < 1000);
                }
            }
        }

        #[test]
        fn whatever_the_areas_each_pane_comes_once_after_the_one_it_splits(areas in prop::collection::vec(any::<([u16; 2], [u16; 2])>(), 0..9)) {
            let count = areas.len();
            let steps = steps(areas.into_iter().map(|(start, size)| Area { start, size }).enumerate().map(pane).collect());
            let ids = std::collections::BTreeSet::from_iter(steps.iter().map(|step| &step.0.id));
            prop_assert_eq!((steps.len(), ids.len()), (count, count));
            prop_assert!(steps.iter().enumerate().skip(1).all(|(at, step)| step.1.unwrap().0 < at));
        }
    }
}
