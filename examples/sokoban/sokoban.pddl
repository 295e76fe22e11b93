; The player walks over free cells, and pushes one box at a time.
(define (domain sokoban)
  (:requirements :adl)
  (:types cell direction)
  (:predicates
    (adjacent ?from ?to - cell ?direction - direction)
    (free ?c - cell)      ; neither a wall nor a box
    (box ?c - cell)
    (target ?c - cell)
    (at ?c - cell))

  (:action move
    :parameters (?from ?to - cell ?direction - direction)
    :precondition (and (at ?from) (adjacent ?from ?to ?direction) (free ?to))
    :effect (and (not (at ?from)) (at ?to)))

  (:action push
    :parameters (?from ?to ?beyond - cell ?direction - direction)
    :precondition (and (at ?from) (adjacent ?from ?to ?direction) (box ?to)
                       (adjacent ?to ?beyond ?direction) (free ?beyond))
    :effect (and (not (at ?from)) (at ?to)
                 (not (box ?to)) (free ?to)
                 (box ?beyond) (not (free ?beyond)))))
