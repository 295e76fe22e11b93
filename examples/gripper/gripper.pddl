; A robot with grippers carries balls from room to room. Fixed facts stand in for types.
(define (domain gripper)
  (:predicates (room ?r) (ball ?b) (gripper ?g) (robot-in ?r) (in ?b ?r) (free ?g) (carries ?g ?b))

  (:action move
    :parameters (?from ?to)
    :precondition (and (room ?from) (room ?to) (robot-in ?from))
    :effect (and (not (robot-in ?from)) (robot-in ?to)))

  (:action pick
    :parameters (?b ?r ?g)
    :precondition (and (ball ?b) (room ?r) (gripper ?g) (in ?b ?r) (robot-in ?r) (free ?g))
    :effect (and (carries ?g ?b) (not (in ?b ?r)) (not (free ?g))))

  (:action drop
    :parameters (?b ?r ?g)
    :precondition (and (ball ?b) (room ?r) (gripper ?g) (carries ?g ?b) (robot-in ?r))
    :effect (and (in ?b ?r) (free ?g) (not (carries ?g ?b)))))
