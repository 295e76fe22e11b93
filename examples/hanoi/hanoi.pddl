; The Tower of Hanoi. A disc lies on a larger disc, or on the base of a peg.
(define (domain hanoi)
  (:requirements :strips :typing)
  (:types disc peg - support)
  (:predicates (on ?d - disc ?s - support) (clear ?s - support) (fits ?d - disc ?s - support))

  (:action move
    :parameters (?d - disc ?from ?to - support)
    :precondition (and (fits ?d ?to) (on ?d ?from) (clear ?d) (clear ?to))
    :effect (and (on ?d ?to) (clear ?from) (not (on ?d ?from)) (not (clear ?to)))))
