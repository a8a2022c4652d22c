package sweep

import (
	"context"
	"errors"
	"sync"

	"rig.internal/launcher/pricing"
)

var errBudget = errors.New("--max-budget-usd is spent")

// purse holds the runs in flight to one budget.
type purse struct {
	limit pricing.USD // 0 is none

	mu       sync.Mutex
	changed  *sync.Cond
	spent    pricing.USD // by the runs that have ended
	cheapest map[*player]pricing.USD
	flying   map[*grant]bool
	isShort  bool // some run did not fit
}

// grant is one run's leave to spend.
type grant struct {
	limit  pricing.USD // 0 is none
	player *player
	soFar  pricing.USD
	stop   context.CancelFunc
}

func newPurse(limit pricing.USD) *purse {
	p := &purse{limit: limit, cheapest: map[*player]pricing.USD{}, flying: map[*grant]bool{}}
	p.changed = sync.NewCond(&p.mu)
	return p
}

// admit waits until a player's cheapest run so far would fit beside those in flight, as a run that
// the budget cuts is paid for and never judged. Once one has not fit, it begins no new trial.
func (p *purse) admit(player *player, beginsTrial bool, stop context.CancelFunc) (*grant, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := &grant{player: player, stop: stop}
	for p.limit > 0 && g.limit == 0 {
		left, free := p.left()
		switch {
		case p.isShort && beginsTrial:
			return nil, errBudget
		case free > 0 && free >= p.cheapest[player]:
			g.limit = left
		case len(p.flying) == 0:
			p.isShort = true
			return nil, errBudget
		default:
			p.changed.Wait()
		}
	}
	p.flying[g] = true
	return g, nil
}

// left is what is not yet spent, and free the part of it that the runs in flight are not expected to need.
func (p *purse) left() (left, free pricing.USD) {
	left, free = p.limit-p.spent, p.limit-p.spent
	for g := range p.flying {
		left -= g.soFar
		free -= max(g.soFar, p.cheapest[g.player])
	}
	return left, free
}

// note takes what a run in flight has spent.
func (p *purse) note(g *grant, soFar pricing.USD) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g.soFar = max(g.soFar, soFar)
	p.stopIfSpent(g)
}

// stopIfSpent ends the runs in flight, but for one that has reached its own limit and so ends by itself.
func (p *purse) stopIfSpent(spender *grant) {
	if left, _ := p.left(); p.limit == 0 || left > 0 {
		return
	}
	for g := range p.flying {
		if g != spender || g.soFar < g.limit {
			g.stop()
		}
	}
}

// book takes a run that has ended, in place of its grant if it has one.
func (p *purse) book(g *grant, player *player, run *try) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.flying, g)
	p.spent += run.cost()
	if least, known := p.cheapest[player]; run.Counts && (!known || run.cost() < least) {
		p.cheapest[player] = run.cost()
	}
	p.stopIfSpent(nil)
	p.changed.Broadcast()
}

func (p *purse) total() pricing.USD {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.spent
}
